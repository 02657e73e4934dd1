#include "cache.hpp"

namespace sheaf::python {
namespace {

// Each option starts with one of these, so that two different lists of options never give the same bytes.
enum Tag : int64_t { kNone, kFalse, kTrue, kInteger, kString, kSequence, kEnd };

// The tuple of all options, an option's own sequence, and its items.
constexpr int kDeepest = 2;

// So many are kept whatever their size, so that a loop over a huge transform and its inverse does not plan each time.
constexpr size_t kFewestPrograms = 4;

}  // namespace

void Key::add(const Array& array) {
  add(std::ssize(array.shape) << 16 | array.dtype << 1 | (array.writable ? 1 : 0));
  for (size_t axis = 0; axis < array.shape.size(); ++axis) {
    add(array.shape[axis]);
    add(array.stride_bytes(axis));
  }
}

void Key::add_option(nb::handle option, int depth) {
  PyObject* const object = option.ptr();
  if (object == Py_None) {
    add(kNone);
  } else if (PyBool_Check(object)) {
    add(object == Py_True ? kTrue : kFalse);
  } else if (PyUnicode_Check(object)) {
    const auto characters = PyUnicode_GET_LENGTH(object);
    spoiled_ |= !PyUnicode_IS_ASCII(object);
    add(kString);
    add(characters);
    bytes_.append(static_cast<const char*>(PyUnicode_DATA(object)), characters);
  } else if (!PyLong_Check(object) && PySequence_Check(object) != 0) {
    const nb::object items = nb::steal(depth < kDeepest ? PySequence_Tuple(object) : nullptr);
    if (items.is_valid()) {
      add(kSequence);
      for (const nb::handle item : nb::borrow<nb::tuple>(items)) add_option(item, depth + 1);
      add(kEnd);
    } else {
      PyErr_Clear();
      spoiled_ = true;
    }
  } else {
    const Py_ssize_t value = PyNumber_AsSsize_t(object, PyExc_OverflowError);
    add(kInteger);
    add(value);
    if (value == -1 && PyErr_Occurred() != nullptr) {
      PyErr_Clear();
      spoiled_ = true;
    }
  }
}

std::shared_ptr<const Program> Cache::find(const Key& key) {
  const auto found = by_key_.find(key.bytes());
  if (key.is_spoiled() || found == by_key_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->program;
}

void Cache::keep(const Key& key, const std::shared_ptr<const Program>& program) {
  // Another thread may have built the same program while this one was planning.
  if (key.is_spoiled() || by_key_.contains(key.bytes())) return;
  while (entries_.size() >= kFewestPrograms && bytes_ + program->bytes > most_bytes_) evict_oldest();
  std::list<Entry> added{{std::string(key.bytes()), program}};
  by_key_.emplace(added.front().key, added.begin());
  entries_.splice(entries_.begin(), added);
  bytes_ += program->bytes;
}

void Cache::clear() {
  while (!entries_.empty()) evict_oldest();
}

void Cache::evict_oldest() {
  bytes_ -= entries_.back().program->bytes;
  by_key_.erase(entries_.back().key);
  entries_.pop_back();
}

}  // namespace sheaf::python
