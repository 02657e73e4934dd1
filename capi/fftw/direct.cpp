// The problems that are one plan of Sheaf.
#include "reserve.hpp"
#include "stage.hpp"

namespace sheaf::fftw {
namespace {

// The lists of a descriptor: the loops, and then the axes.
struct Lists {
  explicit Lists(const Problem& problem) : axis_count(static_cast<int32_t>(problem.axes.size())) {
    for (const Dimension& loop : problem.loops) add(loop);
    for (const Dimension& axis : problem.axes) add(axis);
  }

  void add(const Dimension& dimension) {
    if (rank == SHEAF_MAX_RANK) throw Unplannable{};
    lengths[rank] = dimension.length;
    in_strides[rank] = dimension.in_stride;
    out_strides[rank++] = dimension.out_stride;
  }

  int32_t rank = 0, axis_count;
  int64_t lengths[SHEAF_MAX_RANK], in_strides[SHEAF_MAX_RANK], out_strides[SHEAF_MAX_RANK];
};

struct DestroyPlan {
  void operator()(sheaf_plan* plan) const { sheaf_plan_destroy(plan); }
};
using OwnedPlan = std::unique_ptr<sheaf_plan, DestroyPlan>;

// `Execute` is called as execute(plan, arrays, launch), and returns Sheaf's status.
template <class Execute>
class DirectStage final : public Stage {
 public:
  DirectStage(OwnedPlan plan, Execute execute)
      : plan_(std::move(plan)), execute_(execute), workspace_(sheaf_plan_workspace_bytes(plan_.get())) {}

  // Sheaf's own workspaces are shared between plans and so stay in cache. A call that gets none has changed no data.
  void run(const Arrays& arrays) const override {
    if (execute_(plan_.get(), arrays, nullptr) != SHEAF_OK) [[unlikely]]
      run_in_reserve(arrays);
  }

  std::string describe() const override { return sheaf_plan_describe(plan_.get()); }

 private:
  [[gnu::noinline]] void run_in_reserve(const Arrays& arrays) const {
    workspace_.wait_and_lend([&](std::byte* memory) {
      const sheaf_launch launch{sizeof launch, 0, nullptr, memory, workspace_.bytes()};
      if (execute_(plan_.get(), arrays, &launch) != SHEAF_OK) give_up(sheaf_last_error());
    });
  }

  OwnedPlan plan_;
  Execute execute_;
  Reserve workspace_;
};

template <class Descriptor, class Execute>
StagePtr stage_of(const Planner& planner, sheaf_status (*create)(sheaf_handle*, const Descriptor*, sheaf_plan**),
                  const Descriptor& descriptor, Execute execute) {
  sheaf_plan* plan = nullptr;
  if (create(planner.handle, &descriptor, &plan) != SHEAF_OK) throw Unplannable{};
  OwnedPlan owned(plan);
  return std::make_unique<DirectStage<Execute>>(std::move(owned), execute);
}

uint32_t common_flags(const Problem& problem) { return SHEAF_BROADCAST | (problem.in_place ? SHEAF_IN_PLACE : 0); }

int32_t fft_kind(Transform transform) {
  if (transform == Transform::forward) return SHEAF_FFT_FORWARD;
  if (transform == Transform::backward) return SHEAF_FFT_INVERSE;
  return transform == Transform::real_to_complex ? SHEAF_FFT_REAL_FORWARD : SHEAF_FFT_REAL_INVERSE;
}

StagePtr plan_dft(const Planner& planner, const Problem& problem) {
  Lists lists(problem);
  if (lists.axis_count == 0) {
    lists.add({1, 0, 0});
    lists.axis_count = 1;
  }
  Lists input = lists;
  if (problem.transform == Transform::complex_to_real)
    input.lengths[lists.rank - 1] = lists.lengths[lists.rank - 1] / 2 + 1;

  sheaf_fft_desc desc{};
  desc.struct_size = sizeof desc;
  desc.flags = common_flags(problem) | (problem.split ? SHEAF_SPLIT_COMPLEX : 0) |
               (problem.destroy_input ? SHEAF_DESTROY_INPUT : 0);
  desc.kind = fft_kind(problem.transform);
  desc.precision = problem.precision;
  desc.rank = lists.rank;
  desc.axis_count = lists.axis_count;
  desc.shape = input.lengths;
  desc.lengths = lists.lengths + lists.rank - lists.axis_count;
  desc.in_strides = lists.in_strides;
  desc.out_strides = lists.out_strides;
  if (problem.split) {
    return stage_of(
        planner, sheaf_fft_plan_create, desc, [](auto* plan, const Arrays& arrays, const sheaf_launch* launch) {
          return sheaf_fft_execute_split(plan, arrays.in[0], arrays.in[1], arrays.out[0], arrays.out[1], launch);
        });
  }
  return stage_of(planner, sheaf_fft_plan_create, desc,
                  [part = problem.leading_part](auto* plan, const Arrays& arrays, const sheaf_launch* launch) {
                    return sheaf_fft_execute(plan, arrays.in[part], arrays.out[part], launch);
                  });
}

StagePtr plan_copy(const Planner& planner, const Problem& problem) {
  const Lists lists(problem);
  const int32_t complex_type = problem.precision == SHEAF_F32 ? SHEAF_COMPLEX_F32 : SHEAF_COMPLEX_F64;
  sheaf_array_copy_desc desc{};
  desc.struct_size = sizeof desc;
  desc.flags = common_flags(problem);
  desc.a_dtype = desc.b_dtype = problem.complex_in() ? complex_type : problem.precision;
  desc.rank = lists.rank;
  desc.shape = lists.lengths;
  desc.a_strides = lists.in_strides;
  desc.b_strides = lists.out_strides;
  return stage_of(planner, sheaf_array_copy_plan_create, desc,
                  [part = problem.leading_part](auto* plan, const Arrays& arrays, const sheaf_launch* launch) {
                    return sheaf_copy_execute(plan, nullptr, arrays.in[part], arrays.out[part], launch);
                  });
}

StagePtr plan_cosines(const Planner& planner, const Problem& problem) {
  // In the order of RealKind, from redft00.
  constexpr int32_t kKinds[] = {SHEAF_DCT_I, SHEAF_DCT_III, SHEAF_DCT_II, SHEAF_DCT_IV,
                                SHEAF_DST_I, SHEAF_DST_III, SHEAF_DST_II, SHEAF_DST_IV};
  const Lists lists(problem);
  int32_t kinds[SHEAF_MAX_RANK];
  for (int axis = 0; axis < lists.axis_count; ++axis) {
    kinds[axis] = kKinds[static_cast<int>(problem.axes[axis].kind) - static_cast<int>(RealKind::redft00)];
  }
  sheaf_dct_desc desc{};
  desc.struct_size = sizeof desc;
  desc.flags = common_flags(problem);
  desc.precision = problem.precision;
  desc.rank = lists.rank;
  desc.axis_count = lists.axis_count;
  desc.shape = lists.lengths;
  desc.in_strides = lists.in_strides;
  desc.out_strides = lists.out_strides;
  desc.kinds = kinds;
  return stage_of(planner, sheaf_dct_plan_create, desc,
                  [](auto* plan, const Arrays& arrays, const sheaf_launch* launch) {
                    return sheaf_dct_execute(plan, arrays.in[0], arrays.out[0], launch);
                  });
}

}  // namespace

StagePtr plan_direct(const Planner& planner, const Problem& problem) {
  if (problem.axes.empty() && !problem.split && problem.complex_in() == problem.complex_out()) {
    return plan_copy(planner, problem);
  }
  return problem.transform == Transform::real_to_real ? plan_cosines(planner, problem) : plan_dft(planner, problem);
}

}  // namespace sheaf::fftw
