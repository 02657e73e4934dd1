module sheaf_permute_work
  use, intrinsic :: iso_c_binding
  use sheaf_c
  use sheaf_arguments
  use sheaf_calls
  implicit none
  private
  public :: permute_array

contains

  subroutine permute_array(handle, a, b, axes, alpha, plan, stat, errmsg)
    type(array_view), intent(in), target :: a, b
    type(integer_list), intent(in) :: axes
    type(sheaf_scalar), intent(in) :: alpha
    COMMON_ARGUMENTS
    type(planned_call) :: this

    call this%start(handle, 'permute')
    call this%add_array('a', a)
    call this%add_array('b', b)
    call this%add_list('axes', axes)
    if (this%needs_plan(plan)) call make_plan()
    if (this%ok()) call this%check(sheaf_copy_execute(this%plan, alpha, a%data, b%data))
    call this%finish(plan, stat, errmsg)

  contains

    subroutine make_plan()
      integer(c_int64_t), allocatable :: chosen(:)
      integer(c_int64_t), target :: a_strides(max_rank)
      type(sheaf_array_copy_desc) :: desc

      call this%choose_axes(axes, a%rank, 'a', a, chosen)
      if (size(chosen) /= a%rank) call this%refuse('axes must have an entry for each dimension of a')
      if (this%ok()) call this%expect_shape('b', b, a%shape(chosen), 'the result')
      if (.not. this%ok()) return
      a_strides(:a%rank) = a%strides(chosen)
      desc = sheaf_array_copy_desc(int(c_sizeof(desc)), a_dtype=a%dtype, b_dtype=b%dtype, rank=b%rank, &
                                   shape=c_loc(b%shape), a_strides=c_loc(a_strides), b_strides=c_loc(b%strides))
      call this%check(sheaf_array_copy_plan_create(handle, desc, this%plan))
    end subroutine

  end subroutine

end module

module sheaf_permute_EACH_TYPE
  use, intrinsic :: iso_c_binding
  use sheaf_c
  use sheaf_arguments
  use sheaf_calls
  use sheaf_permute_work
  use sheaf_scalars_EACH_TYPE
  implicit none
  private
  public :: sheaf_permute
  interface sheaf_permute; module procedure permute; end interface

contains

  subroutine permute(handle, a, b, axes, alpha, plan, stat, errmsg)
    ELEMENT, intent(in), target :: a(..)
    ELEMENT, intent(inout), target :: b(..)
    integer, intent(in), optional :: axes(..)
    ELEMENT, intent(in), optional :: alpha
    COMMON_ARGUMENTS
    type(array_view) :: a_view, b_view

    call view(a, DTYPE, a_view)
    call view(b, DTYPE, b_view)
    call permute_array(handle, a_view, b_view, LIST(axes), scalar(alpha), plan, stat, errmsg)
  end subroutine

end module
