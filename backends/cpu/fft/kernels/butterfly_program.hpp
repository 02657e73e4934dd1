// Butterflies as lists of instructions, which the compiler works out from the templates in common/fft/.
//
// Inlining those templates into each kernel would make the compiler optimise every level of them again, which took most
// of the build. So they run once at compile time, on values that only record what is done to them, and a kernel replays
// the flat list. Recording also turns a complex butterfly into a real one: it leaves out the terms that are known to be
// zero, and the results that nobody takes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "backends/common/fft/factoring.hpp"
#include "backends/common/fft/roots.hpp"
#include "backends/common/portable.hpp"

namespace sheaf::impl::cpu::fft::recording {

#define SHEAF_BUTTERFLY constexpr
#include "backends/common/fft/butterfly-inl.hpp"
#undef SHEAF_BUTTERFLY

// The arithmetic is named after the functions of Lanes that do it.
enum class Operation : uint8_t {
  none,
  load,       // the point `index`, or its real part
  imaginary,  // the imaginary part of the point that was loaded last
  store,      // the output `index`, from `a`, with the imaginary part `b`
  zero,
  add,
  sub,
  times,
  times_add,
  times_sub,
  turn,
  turn_add,
  turn_sub,
  swap_add,
  times_signs,
};

// Each instruction has a register of its own for its result, so `a` and `b` are the numbers of earlier instructions.
struct Instruction {
  Operation operation = Operation::none;
  int a = 0, b = 0;
  double c = 0;
  int index = 0;
};

struct Program {
  constexpr int append(const Instruction& instruction) {
    code[size] = instruction;
    return size++;
  }
  constexpr int append(Operation operation, int a, double c, int b) { return append({operation, a, b, c}); }

  constexpr void drop_unused() {
    bool used[kCapacity]{};
    for (int index = size - 1; index >= 0; --index) {
      Instruction& instruction = code[index];
      if (used[index] || instruction.operation == Operation::store) {
        used[instruction.a] = used[instruction.b] = true;
      } else if (instruction.operation != Operation::load) {
        instruction = {};
      }
    }
  }

  static constexpr int kCapacity = 640;
  Instruction code[kCapacity]{};
  int size = 0;
};

// Records a butterfly on registers of interleaved complex numbers.
struct InterleavedRecorder {
  using Value = int;

  constexpr int add(int a, int b) const { return program->append(Operation::add, a, 0, b); }
  constexpr int sub(int a, int b) const { return program->append(Operation::sub, a, 0, b); }
  constexpr int times(int a, double c) const { return program->append(Operation::times, a, c, a); }
  constexpr int times_add(int a, double c, int b) const { return program->append(Operation::times_add, a, c, b); }
  constexpr int turn(int a, double c) const { return program->append(Operation::turn, a, c, a); }
  constexpr int turn_add(int a, double c, int b) const { return program->append(Operation::turn_add, a, c, b); }
  constexpr int turn_sub(int a, double c, int b) const { return program->append(Operation::turn_sub, a, c, b); }

  // This takes one shuffle, where two turns would take two.
  constexpr int steep_rotation(int a, double cotangent, double sine) const {
    const int swapped = program->append(Operation::swap_add, a, cotangent, a);
    return program->append(Operation::times_signs, swapped, sine, swapped);
  }

  Program* program;
};

// Records a forward butterfly on registers of real parts and of imaginary parts.
struct PlanarRecorder {
  static constexpr int kZero = -1;

  struct Value {
    int re, im;
  };

  constexpr Value add(Value a, Value b) const { return times_add(b, 1, a); }
  constexpr Value sub(Value a, Value b) const { return times_add(b, -1, a); }
  constexpr Value times(Value a, double c) const { return {scaled(a.re, c), scaled(a.im, c)}; }
  constexpr Value times_add(Value a, double c, Value b) const { return {plus(b.re, c, a.re), plus(b.im, c, a.im)}; }
  constexpr Value turn(Value a, double c) const { return {scaled(a.im, c), scaled(a.re, -c)}; }
  constexpr Value turn_add(Value a, double c, Value b) const { return {plus(b.re, c, a.im), plus(b.im, -c, a.re)}; }
  constexpr Value turn_sub(Value a, double c, Value b) const { return turn_add(a, -c, b); }

  constexpr Value load(int index) const {
    return {program->append({.operation = Operation::load, .index = index}), program->append({Operation::imaginary})};
  }
  constexpr void store(int index, Value x) const {
    const int im = x.im == kZero ? program->append({Operation::zero}) : x.im;
    program->append({Operation::store, x.re, im, 0, index});
  }

  constexpr int scaled(int a, double c) const {
    return a == kZero || c == 1 ? a : program->append(Operation::times, a, c, a);
  }

  // b + c·a. Constants are made positive, so that fewer of them take up registers.
  constexpr int plus(int b, double c, int a) const {
    if (a == kZero || b == kZero) return a == kZero ? b : scaled(a, c);
    if (c == 1 || c == -1) return program->append(c > 0 ? Operation::add : Operation::sub, b, 0, a);
    return program->append(c > 0 ? Operation::times_add : Operation::times_sub, a, c > 0 ? c : -c, b);
  }

  Program* program;
};

// Of each bin and its mirror image, a real butterfly works with one. This picks them so that whole butterflies of the
// stage next to the spectrum drop out.
constexpr bool stands_for_mirror_image(int bin, int n, bool spectrum_is_input) {
  const int first = first_stage_of(n);
  if (first == n) return 2 * bin <= n;
  const int groups = spectrum_is_input ? n / first : first;
  const int members = n / groups;
  const bool coprime = n / first % smallest_prime_factor(n) != 0;
  int group = bin % groups;
  int member = coprime ? bin % members : bin / groups;
  for (int index = 0; coprime && spectrum_is_input && index < n; ++index) {
    if ((index / groups * groups + index % groups * members) % n != bin) continue;
    group = index % groups;
    member = index / groups;
  }
  if (2 * group % groups != 0) return stands_for_mirror_image(group, groups, spectrum_is_input);
  return coprime || group == 0 ? stands_for_mirror_image(member, members, spectrum_is_input) : member % 2 == 0;
}

template <int N>
inline constexpr Program kInterleaved = [] {
  Program program;
  butterfly<N>(
      InterleavedRecorder{&program},
      [&](int point) { return program.append({.operation = Operation::load, .index = point}); },
      [&](int bin, int x) {
        program.append({Operation::store, x, x, 0, bin});
      });
  return program;
}();

enum class Form : uint8_t {
  complex,
  real_points,  // from real points to the bins up to N/2
  real_parts,   // from the bins up to N/2, and zeros for the others, to the real parts of the transform
};

template <int N>
constexpr Program planar_program(Form form) {
  using Value = PlanarRecorder::Value;
  constexpr int kZero = PlanarRecorder::kZero;
  Program program;
  const PlanarRecorder recorder{&program};
  const auto mirrored = [&](int bin, Value x) { return Value{x.re, recorder.scaled(x.im, 2 * bin > N ? -1 : 1)}; };
  const auto load = [&](int index) -> Value {
    if (form == Form::complex) return recorder.load(index);
    if (form == Form::real_points) return {recorder.load(index).re, kZero};
    if (!stands_for_mirror_image(index, N, true)) return {kZero, kZero};
    const Value bin = recorder.load(std::min(index, N - index));
    return 2 * index % N == 0 ? Value{bin.re, kZero} : mirrored(index, bin);
  };
  const auto store = [&](int index, Value x) {
    if (form == Form::complex) return recorder.store(index, x);
    if (form == Form::real_parts) return recorder.store(index, {x.re, x.re});
    if (stands_for_mirror_image(index, N, false)) recorder.store(std::min(index, N - index), mirrored(index, x));
  };
  butterfly<N>(recorder, load, store);
  program.drop_unused();
  return program;
}

template <int N, Form Data>
inline constexpr Program kPlanar = planar_program<N>(Data);

}  // namespace sheaf::impl::cpu::fft::recording
