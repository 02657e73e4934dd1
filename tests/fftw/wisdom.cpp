// Wisdom from the real FFTW passes through, and no call costs the user any of it.
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "tests/fftw/libraries.hpp"

namespace sheaf::test {
namespace {

template <class Real>
std::string exported(Maker maker) {
  char* text = FFTW(maker, export_wisdom_to_string)();
  std::string copy = text;
  std::free(text);
  return copy;
}

// What FFTW learns from planning one length.
template <class Real>
std::string wisdom_for(int length) {
  Real data[64][2];
  FFTW(Maker::fftw, forget_wisdom)();
  FFTW(Maker::fftw, destroy_plan)(FFTW(Maker::fftw, plan_dft_1d)(length, data, data, FFTW_FORWARD, FFTW_ESTIMATE));
  return exported<Real>(Maker::fftw);
}

template <class Real>
bool fftw_knows(const std::string& wisdom, int length) {
  Real data[64][2];
  FFTW(Maker::fftw, forget_wisdom)();
  if (FFTW(Maker::fftw, import_wisdom_from_string)(wisdom.c_str()) == 0) return false;
  const auto plan = FFTW(Maker::fftw, plan_dft_1d)(length, data, data, FFTW_FORWARD, FFTW_ESTIMATE | FFTW_WISDOM_ONLY);
  FFTW(Maker::fftw, destroy_plan)(plan);
  return plan != nullptr;
}

struct WisdomFile {
  explicit WisdomFile(const std::string& text) { std::ofstream(path) << text; }
  ~WisdomFile() { std::remove(path.c_str()); }
  std::string text() const { return (std::ostringstream() << std::ifstream(path).rdbuf()).str(); }

  std::string path = std::filesystem::temp_directory_path() / ("sheaf-wisdom-" + std::to_string(getpid()));
};

}  // namespace

TEMPLATE_TEST_CASE("What was imported is exported again", "", float, double) {
  using Real = TestType;
  const std::string first = wisdom_for<Real>(12), second = wisdom_for<Real>(35);
  SHEAF(forget_wisdom)();
  const std::string nothing = exported<Real>(Maker::sheaf);
  REQUIRE(SHEAF(import_wisdom_from_string)(first.c_str()) == 1);
  CHECK(exported<Real>(Maker::sheaf) == first);
  for (const std::string& harmless : {nothing, first}) REQUIRE(SHEAF(import_wisdom_from_string)(harmless.c_str()) == 1);
  CHECK(exported<Real>(Maker::sheaf) == first);

  REQUIRE(SHEAF(import_wisdom_from_string)(second.c_str()) == 1);
  const std::string both = exported<Real>(Maker::sheaf);
  CHECK(fftw_knows<Real>(both, 12));
  CHECK(fftw_knows<Real>(both, 35));
  CHECK(!fftw_knows<Real>(both, 36));
  SHEAF(forget_wisdom)();
  CHECK(exported<Real>(Maker::sheaf) == nothing);
}

TEST_CASE("Text that is no wisdom of this precision is refused, and changes nothing") {
  using Real = double;
  const std::string wisdom = wisdom_for<Real>(12);
  SHEAF(forget_wisdom)();
  REQUIRE(SHEAF(import_wisdom_from_string)(wisdom.c_str()) == 1);
  for (const std::string& text :
       {std::string(), std::string("wisdom"), std::string("()"), std::string("(fftw-3 fftw_wisdom ((a)))"),
        wisdom.substr(0, wisdom.size() - 3), wisdom_for<float>(12)}) {
    CHECK(SHEAF(import_wisdom_from_string)(text.c_str()) == 0);
  }
  CHECK(SHEAF(import_wisdom_from_filename)("/no/such/file") == 0);
  CHECK(SHEAF(export_wisdom_to_filename)("/no/such/file") == 0);
  CHECK(exported<Real>(Maker::sheaf) == wisdom);
}

TEST_CASE("A file of wisdom is never emptied") {
  using Real = double;
  const std::string wisdom = wisdom_for<Real>(12);
  const WisdomFile file(wisdom);
  SHEAF(forget_wisdom)();
  SECTION("by a program that exports without having imported") {
    REQUIRE(SHEAF(export_wisdom_to_filename)(file.path.c_str()) == 1);
  }
  SECTION("by a program that names it") {
    REQUIRE(SHEAF(import_wisdom_from_filename)(file.path.c_str()) == 1);
    std::remove(file.path.c_str());
    REQUIRE(SHEAF(export_wisdom_to_filename)(file.path.c_str()) == 1);
  }
  SECTION("by a program that opens it itself") {
    FILE* stream = std::fopen(file.path.c_str(), "r");
    REQUIRE(SHEAF(import_wisdom_from_file)(stream) == 1);
    stream = std::freopen(file.path.c_str(), "w", stream);
    SHEAF(export_wisdom_to_file)(stream);
    std::fclose(stream);
  }
  CHECK(file.text() == wisdom);
}

TEST_CASE("A stream is read to the end of its wisdom, and no further") {
  using Real = double;
  const std::string wisdom = wisdom_for<Real>(12);
  std::stringstream in(wisdom + "rest"), out;
  SHEAF(forget_wisdom)();
  REQUIRE(SHEAF(import_wisdom)([](void* stream) { return static_cast<std::stringstream*>(stream)->get(); }, &in) == 1);
  std::string rest;
  in >> rest;
  CHECK(rest == "rest");
  SHEAF(export_wisdom)
  ([](char character, void* stream) { static_cast<std::stringstream*>(stream)->put(character); }, &out);
  CHECK(out.str() == wisdom);
}

}  // namespace sheaf::test
