module sheaf_dct_work
  use, intrinsic :: iso_c_binding
  use sheaf_c
  use sheaf_arguments
  use sheaf_calls
  use sheaf_errors
  use sheaf_fft_work, only: choose_lengths, scaling_of
  implicit none
  private
  public :: real_to_real

contains

  subroutine real_to_real(handle, x, y, kinds, axes, lengths, scaling, scale, flags, plan, stat, errmsg)
    type(array_view), intent(in), target :: x, y
    type(integer_list), intent(in) :: kinds, axes, lengths
    integer, intent(in), optional :: scaling
    real(c_double), intent(in), optional :: scale
    integer(c_int32_t), intent(in) :: flags
    COMMON_ARGUMENTS
    type(planned_call) :: this

    call this%start(handle, 'dct')
    call this%add_array('x', x)
    call this%add_array('y', y)
    call this%add_list('kinds', kinds)
    call this%add_list('axes', axes)
    call this%add_list('lengths', lengths)
    call this%add_option(scaling)
    call this%add_real(scale)
    call this%add_option(flags)
    if (this%needs_plan(plan)) call make_plan()
    if (this%ok()) call this%check(sheaf_dct_execute(this%plan, x%data, y%data))
    call this%rename_argument('in', 'x')
    call this%rename_argument('out', 'y')
    call this%finish(plan, stat, errmsg)

  contains

    subroutine make_plan()
      integer(c_int64_t), allocatable, target :: c_axes(:), c_lengths(:)
      integer(c_int32_t), allocatable, target :: c_kinds(:)
      integer(c_int64_t), allocatable :: chosen(:), y_shape(:)
      type(sheaf_dct_desc) :: desc

      call choose_lengths(this, x, axes, lengths, chosen, y_shape)
      if (.not. this%ok()) return
      if (kinds%length /= 1 .and. kinds%length /= size(chosen)) then
        call this%refuse('kinds must be one kind, or have an entry for each of the axes '//text(chosen))
      end if
      call this%expect_shape('y', y, y_shape, 'the result')
      if (.not. this%ok()) return

      c_axes = chosen - 1
      c_lengths = y_shape(chosen)
      c_kinds = int(kinds%values(:kinds%length), c_int32_t)
      if (kinds%length == 1) c_kinds = spread(c_kinds(1), 1, size(chosen))
      desc = sheaf_dct_desc(struct_size=int(c_sizeof(desc)), flags=flags, precision=x%dtype, rank=x%rank, &
                            axis_count=size(chosen), shape=c_loc(x%shape), axes=c_loc(c_axes), &
                            in_strides=c_loc(x%strides), out_strides=c_loc(y%strides), &
                            scaling=scaling_of(scaling, scale), kinds=c_loc(c_kinds))
      if (present(scale)) desc%scale = scale
      if (lengths%given) desc%lengths = c_loc(c_lengths)
      if (lengths%given) desc%flags = ior(desc%flags, SHEAF_CROP_OR_PAD)
      if (c_associated(x%data, y%data)) desc%flags = ior(desc%flags, SHEAF_IN_PLACE)
      call this%check(sheaf_dct_plan_create(handle, desc, this%plan))
      call this%rename_entries('shape', 'size(x, ', x%rank, reversed=.false.)
      call this%rename_entries('lengths', 'lengths(', size(chosen), reversed=.false.)
      call this%rename_entries('kinds', 'kinds(', size(chosen), reversed=.false.)
    end subroutine

  end subroutine

end module

module sheaf_dct_EACH_REAL
  use, intrinsic :: iso_c_binding
  use sheaf_c
  use sheaf_arguments
  use sheaf_calls
  use sheaf_dct_work
  implicit none
  private
  public :: sheaf_dct
  interface sheaf_dct; module procedure dct, dct_in_place; end interface

contains

  subroutine dct(handle, x, y, kinds, axes, lengths, scaling, scale, orthogonalize, plan, stat, errmsg)
    ELEMENT, intent(in), target :: x(..)
    ELEMENT, intent(inout), target :: y(..)
    integer, intent(in) :: kinds(..)
    DECLARE_FFT_OPTIONS
    logical, intent(in), optional :: orthogonalize
    COMMON_ARGUMENTS
    type(array_view) :: x_view, y_view

    call view(x, DTYPE, x_view)
    call view(y, DTYPE, y_view)
    call real_to_real(handle, x_view, y_view, LIST(kinds), &
                      LIST(axes), LIST(lengths), &
                      scaling, scale, flag_if(orthogonalize, SHEAF_ORTHOGONALIZE), plan, stat, errmsg)
  end subroutine

  subroutine dct_in_place(handle, x, kinds, axes, scaling, scale, orthogonalize, plan, stat, errmsg)
    ELEMENT, intent(inout), target :: x(..)
    integer, intent(in) :: kinds(..)
    integer, intent(in), optional :: axes(..), scaling
    real(c_double), intent(in), optional :: scale
    logical, intent(in), optional :: orthogonalize
    COMMON_ARGUMENTS
    type(array_view) :: x_view

    call view(x, DTYPE, x_view)
    call real_to_real(handle, x_view, x_view, LIST(kinds), &
                      LIST(axes), list_of(is_empty=.false.), &
                      scaling, scale, flag_if(orthogonalize, SHEAF_ORTHOGONALIZE), plan, stat, errmsg)
  end subroutine

end module
