#include "wisdom.hpp"

#include <sys/stat.h>

#include <cstdlib>
#include <memory>
#include <optional>
#include <string_view>
#include <unordered_set>

namespace sheaf::fftw {
namespace {

// Each part has its words separated by single spaces, and no parentheses.
struct WisdomText {
  std::string header;
  std::vector<std::string> entries;
};

// Reads up to the parenthesis that closes the wisdom, and no further.
std::optional<WisdomText> parse(Wisdom::Read read, void* data) {
  constexpr std::string_view kSpaces = " \t\n\v\f\r";
  WisdomText text;
  int depth = 0;
  bool after_space = false;
  for (int next = read(data); next > 0; next = read(data)) {
    const auto character = static_cast<char>(next);
    if (kSpaces.find(character) != std::string_view::npos) {
      after_space = true;
    } else if (character == '(') {
      if (++depth > 2) return std::nullopt;
      if (depth == 2) text.entries.emplace_back();
    } else if (depth == 0 || (depth == 1 && character != ')' && !text.entries.empty())) {
      return std::nullopt;
    } else if (character == ')') {
      if (--depth == 0) return text.header.starts_with("fftw-") ? std::optional(std::move(text)) : std::nullopt;
    } else {
      std::string& part = depth == 1 ? text.header : text.entries.back();
      if (after_space && !part.empty()) part += ' ';
      part += character;
      after_space = false;
    }
  }
  return std::nullopt;
}

std::string_view second_word(std::string_view words) {
  const std::string_view rest = words.substr(words.find(' ') + 1);
  return rest.substr(0, rest.find(' '));
}

int read_from_file(void* file) { return std::getc(static_cast<FILE*>(file)); }

struct CloseFile {
  void operator()(FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<FILE, CloseFile>;

// Only a regular file is read, since a pipe or a terminal would block.
bool may_hold_entries(const char* filename) noexcept {
  struct stat status {};
  if (stat(filename, &status) != 0 || !S_ISREG(status.st_mode)) return false;
  try {
    const File file(std::fopen(filename, "r"));
    if (!file) return status.st_size > 0;
    const std::optional<WisdomText> text = parse(read_from_file, file.get());
    return text && !text->entries.empty();
  } catch (const std::bad_alloc&) {
    return true;
  }
}

}  // namespace

bool Wisdom::import(Read read, void* data, bool may_replace) noexcept {
  try {
    std::optional<WisdomText> text = parse(read, data);
    if (!text || second_word(text->header) != name_) return false;
    const std::lock_guard lock(mutex_);
    if (text->header == header_) {
      std::vector<std::string> joined = entries_;
      const std::unordered_set<std::string_view> known(entries_.begin(), entries_.end());
      for (std::string& entry : text->entries) {
        if (!known.contains(entry)) joined.push_back(std::move(entry));
      }
      entries_ = std::move(joined);
    } else if (entries_.empty() || (may_replace && !text->entries.empty())) {
      header_ = std::move(text->header);
      entries_ = std::move(text->entries);
    }
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

bool Wisdom::import_string(const char* text) noexcept {
  const Read read = [](void* cursor) -> int {
    return static_cast<unsigned char>(*(*static_cast<const char**>(cursor))++);
  };
  return text != nullptr && import_stream(read, static_cast<void*>(&text));
}

bool Wisdom::import_file(FILE* file) noexcept { return file != nullptr && import_stream(read_from_file, file); }

bool Wisdom::import_filename(const char* filename, bool may_replace) noexcept {
  const File file(filename != nullptr ? std::fopen(filename, "r") : nullptr);
  return file && import(read_from_file, file.get(), may_replace);
}

// This allocates nothing, since it cannot report a failure and the caller has emptied its file already.
void Wisdom::export_stream(Write write, void* data) const noexcept {
  const auto put = [&](std::initializer_list<std::string_view> pieces) {
    for (const std::string_view piece : pieces) {
      for (const char character : piece) write(character, data);
    }
  };
  const std::lock_guard lock(mutex_);
  if (header_.empty()) {
    put({"(fftw-3.3.10 ", name_, " #x0 #x0 #x0 #x0\n"});
  } else {
    put({"(", header_, "\n"});
  }
  for (const std::string& entry : entries_) put({"  (", entry, ")\n"});
  put({")\n"});
}

char* Wisdom::export_string() const noexcept {
  const std::lock_guard lock(mutex_);
  size_t length = 0;
  export_stream([](char, void* count) { ++*static_cast<size_t*>(count); }, &length);
  char* const text = static_cast<char*>(std::calloc(length + 1, 1));
  char* end = text;
  const Write append = [](char character, void* cursor) { *(*static_cast<char**>(cursor))++ = character; };
  if (text != nullptr) export_stream(append, static_cast<void*>(&end));
  return text;
}

void Wisdom::export_file(FILE* file) const noexcept {
  if (file != nullptr)
    export_stream([](char character, void* to) { std::putc(character, static_cast<FILE*>(to)); }, file);
}

bool Wisdom::export_filename(const char* filename) const noexcept {
  if (filename == nullptr) return false;
  const std::lock_guard lock(mutex_);
  if (entries_.empty() && may_hold_entries(filename)) return true;
  File file(std::fopen(filename, "w"));
  if (!file) return false;
  export_file(file.get());
  return std::ferror(file.get()) == 0 && std::fclose(file.release()) == 0;
}

void Wisdom::forget() noexcept {
  const std::lock_guard lock(mutex_);
  std::string().swap(header_);
  std::vector<std::string>().swap(entries_);
}

}  // namespace sheaf::fftw
