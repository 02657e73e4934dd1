// Distributed transforms; sheaf_mpi.h has the rules. This header is not part of sheaf.hpp, since it needs MPI.
#pragma once

#include <sheaf_mpi.h>

#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sheaf/dct.hpp"
#include "sheaf/fft.hpp"

namespace sheaf::mpi {

struct Box {
  std::vector<int64_t> first, extents;
};

// One process's part of the input and of the output.
struct Boxes {
  Box in, out;

  // For the transform that comes back.
  Boxes swapped() const { return {out, in}; }
};

enum class Layout : uint32_t {
  slabs = SHEAF_MPI_SLABS,
  pencils = SHEAF_MPI_PENCILS,
  slabs_on_both_sides = SHEAF_MPI_SLABS | SHEAF_MPI_SAME_CUTS,
  pencils_on_both_sides = SHEAF_MPI_PENCILS | SHEAF_MPI_SAME_CUTS,
};

// What the distributed plans share. Making, executing and destroying one are collective, and each throws on all
// processes if it throws on one. Strides in the options are those of this process's boxes.
template <class In, class Out>
class BasicPlan {
 public:
  const sheaf_mpi_plan* get() const { return plan_.get(); }
  std::string describe() const { return plan_ ? sheaf_mpi_plan_describe(get()) : ""; }
  sheaf_mpi_costs costs() const { return sheaf_mpi_plan_costs(get()); }

  // The least size of each span.
  size_t input_size() const { return in_.size(sizeof(In)); }
  size_t output_size() const { return out_.size(sizeof(Out)); }

  // The two may share memory.
  void execute(std::span<const In> in, std::span<Out> out, const Launch& launch = {}) const {
    const In* in_origin = nullptr;
    Out* out_origin = nullptr;
    together(sheaf_mpi_refuse_execution, get(), [&] {
      in_origin = in_.origin("in", in);
      out_origin = out_.origin("out", out);
    });
    check(execute_(get(), in_origin, out_origin, detail::CLaunch(launch).get()));
  }

 protected:
  using Execute = decltype(&sheaf_mpi_fft_execute);

  explicit BasicPlan(Execute execute) : execute_(execute) {}

  // `describe` returns the descriptor, which is of the type that `create` takes.
  template <class Desc, class Describe>
  void make(sheaf_status (*create)(sheaf_handle*, MPI_Comm, const Desc*, const sheaf_mpi_box*, const sheaf_mpi_box*,
                                   sheaf_mpi_plan**),
            const Handle& handle, MPI_Comm comm, const Boxes& boxes, const Describe& describe) {
    Desc desc{};
    sheaf_mpi_box in{}, out{};
    together(sheaf_mpi_refuse_plan, comm, [&] {
      desc = describe();
      const auto rank = static_cast<size_t>(desc.rank);
      in = {detail::optional_list("in.first", boxes.in.first, rank),
            detail::optional_list("in.extents", boxes.in.extents, rank)};
      out = {detail::optional_list("out.first", boxes.out.first, rank),
             detail::optional_list("out.extents", boxes.out.extents, rank)};
    });
    sheaf_mpi_plan* made = nullptr;
    check(create(handle.get(), comm, &desc, &in, &out, &made));
    plan_.reset(made);
    check(sheaf_mpi_plan_operand_bytes(made, SHEAF_OPERAND_IN, &in_.begin, &in_.end));
    check(sheaf_mpi_plan_operand_bytes(made, SHEAF_OPERAND_OUT, &out_.begin, &out_.end));
  }

  template <class Desc>
  static Boxes suggest(sheaf_status (*call)(const Desc*, uint32_t, int32_t, int32_t, sheaf_mpi_boxes*), MPI_Comm comm,
                       const Desc& desc, Layout layout) {
    int process = 0, count = 0;
    MPI_Comm_rank(comm, &process);
    MPI_Comm_size(comm, &count);
    sheaf_mpi_boxes found;
    check(call(&desc, static_cast<uint32_t>(layout), process, count, &found));
    const auto list = [&](const int64_t* first) { return std::vector<int64_t>(first, first + desc.rank); };
    return {{list(found.in_first), list(found.in_extents)}, {list(found.out_first), list(found.out_extents)}};
  }

 private:
  // Runs the wrapper's own checks. If they throw, so does the collective call that the other processes are making.
  template <class Refuse, class Subject, class Checks>
  static void together(Refuse refuse, Subject subject, const Checks& checks) {
    try {
      checks();
    } catch (const Error& error) {
      check(refuse(subject, error.status(), error.what()));
    } catch (const std::bad_alloc&) {
      check(refuse(subject, SHEAF_OUT_OF_MEMORY, "host memory ran out"));
    }
  }

  struct Destroy {
    void operator()(sheaf_mpi_plan* plan) const { sheaf_mpi_plan_destroy(plan); }
  };

  std::unique_ptr<sheaf_mpi_plan, Destroy> plan_;
  Execute execute_;
  detail::Reach in_, out_;
};

template <RealElement Real, FftKind Kind>
class FftPlan : public BasicPlan<typename sheaf::FftPlan<Real, Kind>::In, typename sheaf::FftPlan<Real, Kind>::Out> {
 public:
  FftPlan(const Handle& handle, MPI_Comm comm, const FftOptions& options, const Boxes& boxes)
      : FftPlan::BasicPlan(sheaf_mpi_fft_execute) {
    this->make(sheaf_mpi_fft_plan_create, handle, comm, boxes,
               [&] { return detail::describe_fft(Kind, kDtype<Real>, options); });
  }

  // Balanced boxes for this process.
  static Boxes boxes(MPI_Comm comm, const FftOptions& options, Layout layout = Layout::slabs) {
    return FftPlan::suggest(sheaf_mpi_fft_boxes, comm, detail::describe_fft(Kind, kDtype<Real>, options), layout);
  }
};

template <RealElement Real>
using Fft = FftPlan<Real, FftKind::forward>;
template <RealElement Real>
using InverseFft = FftPlan<Real, FftKind::inverse>;
template <RealElement Real>
using RealFft = FftPlan<Real, FftKind::real_forward>;
template <RealElement Real>
using InverseRealFft = FftPlan<Real, FftKind::real_inverse>;

template <RealElement Real>
class Dct : public BasicPlan<Real, Real> {
 public:
  Dct(const Handle& handle, MPI_Comm comm, const DctOptions& options, const Boxes& boxes)
      : Dct::BasicPlan(sheaf_mpi_dct_execute) {
    std::optional<detail::DescribedDct> described;
    this->make(sheaf_mpi_dct_plan_create, handle, comm, boxes,
               [&] { return described.emplace(kDtype<Real>, options).desc; });
  }

  static Boxes boxes(MPI_Comm comm, const DctOptions& options, Layout layout = Layout::slabs) {
    return Dct::suggest(sheaf_mpi_dct_boxes, comm, detail::DescribedDct(kDtype<Real>, options).desc, layout);
  }
};

}  // namespace sheaf::mpi
