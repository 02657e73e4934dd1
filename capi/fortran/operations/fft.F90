module sheaf_fft_work
  use, intrinsic :: iso_c_binding
  use sheaf_c
  use sheaf_arguments
  use sheaf_calls
  use sheaf_errors
  implicit none
  private
  public :: transform, choose_lengths, scaling_of

contains

  subroutine transform(handle, kind, precision, x, y, axes, lengths, scaling, scale, plan, stat, errmsg)
    integer(c_int32_t), intent(in) :: kind, precision
    type(array_view), intent(in), target :: x, y
    type(integer_list), intent(in) :: axes, lengths
    integer, intent(in), optional :: scaling
    real(c_double), intent(in), optional :: scale
    COMMON_ARGUMENTS
    type(planned_call) :: this

    call this%start(handle, 'fft')
    call this%add_option(kind)
    call this%add_array('x', x)
    call this%add_array('y', y)
    call this%add_list('axes', axes)
    call this%add_list('lengths', lengths)
    call this%add_option(scaling)
    call this%add_real(scale)
    if (this%needs_plan(plan)) call make_plan()
    if (this%ok()) call this%check(sheaf_fft_execute(this%plan, x%data, y%data))
    call this%rename_argument('in', 'x')
    call this%rename_argument('out', 'y')
    call this%finish(plan, stat, errmsg)

  contains

    ! Lists go to C reversed, because it halves the last axis that is listed.
    subroutine make_plan()
      integer(c_int64_t), allocatable, target :: c_axes(:), c_lengths(:)
      integer(c_int64_t), allocatable :: chosen(:), y_shape(:)
      type(sheaf_fft_desc) :: desc

      call choose_lengths(this, x, axes, lengths, chosen, y_shape)
      if (.not. this%ok()) return
      associate (halved => chosen(1))
        ! A half spectrum has two possible lengths, and y tells which.
        if (kind == SHEAF_FFT_REAL_INVERSE .and. .not. lengths%given .and. y%rank == x%rank) then
          y_shape(halved) = max(1_c_int64_t, 2*(x%shape(halved) - 1) + modulo(y%shape(halved), 2_c_int64_t))
        end if
        c_axes = chosen(size(chosen):1:-1) - 1
        c_lengths = y_shape(c_axes + 1)
        if (kind == SHEAF_FFT_REAL_FORWARD) y_shape(halved) = y_shape(halved)/2 + 1
      end associate
      call this%expect_shape('y', y, y_shape, 'the result')
      if (.not. this%ok()) return

      desc = sheaf_fft_desc(struct_size=int(c_sizeof(desc)), flags=merge(SHEAF_CROP_OR_PAD, 0, lengths%given), &
                            kind=kind, precision=precision, rank=x%rank, axis_count=size(chosen), &
                            shape=c_loc(x%shape), axes=c_loc(c_axes), lengths=c_loc(c_lengths), &
                            in_strides=c_loc(x%strides), out_strides=c_loc(y%strides), scaling=scaling_of(scaling, scale))
      if (present(scale)) desc%scale = scale
      if (c_associated(x%data, y%data)) desc%flags = ior(desc%flags, SHEAF_IN_PLACE)
      call this%check(sheaf_fft_plan_create(handle, desc, this%plan))
    end subroutine

  end subroutine

  ! Finds the transformed dimensions of x, and the shape that x has once those are cropped or padded to `lengths`.
  subroutine choose_lengths(this, x, axes, lengths, chosen, resized)
    type(planned_call), intent(inout) :: this
    type(array_view), intent(in) :: x
    type(integer_list), intent(in) :: axes, lengths
    integer(c_int64_t), allocatable, intent(out) :: chosen(:), resized(:)

    if (lengths%length > x%rank) call this%refuse('lengths has more entries than x has dimensions')
    call this%choose_axes(axes, merge(lengths%length, x%rank, lengths%given), 'x', x, chosen)
    if (.not. this%ok()) return
    resized = x%shape(:x%rank)
    if (.not. lengths%given) then
      if (any(resized(chosen) == 0)) call this%refuse(with_shape('x', x)//', but a transformed dimension must not be empty')
    else if (lengths%length /= size(chosen)) then
      call this%refuse('lengths must have an entry for each of the axes '//text(chosen))
    else
      resized(chosen) = lengths%values(:lengths%length)
      if (any(resized(chosen) < 1)) call this%refuse('lengths is '//text(resized(chosen))//', but each must be at least 1')
    end if
  end subroutine

  ! A scale alone asks for SHEAF_SCALE_CUSTOM.
  integer function scaling_of(scaling, scale)
    integer, intent(in), optional :: scaling
    real(c_double), intent(in), optional :: scale

    scaling_of = value_or(scaling, merge(SHEAF_SCALE_CUSTOM, SHEAF_SCALE_NONE, present(scale)))
  end function

end module

#define FFT_OPTIONS axes, lengths, scaling, scale, plan, stat, errmsg
#define DECLARE_FFT_OPTIONS \
  integer, intent(in), optional :: axes(..), lengths(..), scaling; real(c_double), intent(in), optional :: scale

module sheaf_fft_EACH_COMPLEX
  use, intrinsic :: iso_c_binding
  use sheaf_c
  use sheaf_arguments
  use sheaf_calls
  use sheaf_fft_work
  implicit none
  private
  public :: sheaf_fft, sheaf_ifft, sheaf_rfft, sheaf_irfft
  interface sheaf_fft; module procedure fft, fft_in_place; end interface
  interface sheaf_ifft; module procedure ifft, ifft_in_place; end interface
  interface sheaf_rfft; module procedure rfft; end interface
  interface sheaf_irfft; module procedure irfft; end interface

contains

  subroutine fft(handle, x, y, FFT_OPTIONS)
    ELEMENT, intent(in), target :: x(..)
    ELEMENT, intent(inout), target :: y(..)
    DECLARE_FFT_OPTIONS
    COMMON_ARGUMENTS
    type(array_view) :: x_view, y_view

    call view(x, DTYPE, x_view)
    call view(y, DTYPE, y_view)
    call transform(handle, SHEAF_FFT_FORWARD, PRECISION, x_view, y_view, &
                   LIST(axes), LIST(lengths), &
                   scaling, scale, plan, stat, errmsg)
  end subroutine

  subroutine ifft(handle, x, y, FFT_OPTIONS)
    ELEMENT, intent(in), target :: x(..)
    ELEMENT, intent(inout), target :: y(..)
    DECLARE_FFT_OPTIONS
    COMMON_ARGUMENTS
    type(array_view) :: x_view, y_view

    call view(x, DTYPE, x_view)
    call view(y, DTYPE, y_view)
    call transform(handle, SHEAF_FFT_INVERSE, PRECISION, x_view, y_view, &
                   LIST(axes), LIST(lengths), &
                   scaling, scale, plan, stat, errmsg)
  end subroutine

  subroutine fft_in_place(handle, x, FFT_OPTIONS)
    ELEMENT, intent(inout), target :: x(..)
    DECLARE_FFT_OPTIONS
    COMMON_ARGUMENTS
    type(array_view) :: x_view

    call view(x, DTYPE, x_view)
    call transform(handle, SHEAF_FFT_FORWARD, PRECISION, x_view, x_view, &
                   LIST(axes), LIST(lengths), &
                   scaling, scale, plan, stat, errmsg)
  end subroutine

  subroutine ifft_in_place(handle, x, FFT_OPTIONS)
    ELEMENT, intent(inout), target :: x(..)
    DECLARE_FFT_OPTIONS
    COMMON_ARGUMENTS
    type(array_view) :: x_view

    call view(x, DTYPE, x_view)
    call transform(handle, SHEAF_FFT_INVERSE, PRECISION, x_view, x_view, &
                   LIST(axes), LIST(lengths), &
                   scaling, scale, plan, stat, errmsg)
  end subroutine

  subroutine rfft(handle, x, y, FFT_OPTIONS)
    real(WP), intent(in), target :: x(..)
    ELEMENT, intent(inout), target :: y(..)
    DECLARE_FFT_OPTIONS
    COMMON_ARGUMENTS
    type(array_view) :: x_view, y_view

    call view(x, PRECISION, x_view)
    call view(y, DTYPE, y_view)
    call transform(handle, SHEAF_FFT_REAL_FORWARD, PRECISION, x_view, y_view, &
                   LIST(axes), LIST(lengths), &
                   scaling, scale, plan, stat, errmsg)
  end subroutine

  subroutine irfft(handle, x, y, FFT_OPTIONS)
    ELEMENT, intent(in), target :: x(..)
    real(WP), intent(inout), target :: y(..)
    DECLARE_FFT_OPTIONS
    COMMON_ARGUMENTS
    type(array_view) :: x_view, y_view

    call view(x, DTYPE, x_view)
    call view(y, PRECISION, y_view)
    call transform(handle, SHEAF_FFT_REAL_INVERSE, PRECISION, x_view, y_view, &
                   LIST(axes), LIST(lengths), &
                   scaling, scale, plan, stat, errmsg)
  end subroutine

end module
