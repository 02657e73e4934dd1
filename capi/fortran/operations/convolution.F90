module sheaf_convolution_work
  use, intrinsic :: iso_c_binding
  use sheaf_c
  use sheaf_arguments
  use sheaf_calls
  use sheaf_errors
  implicit none
  private
  public :: convolution

contains

  ! With the flag SHEAF_KERNEL_SPECTRUM, `kernel` is a spectrum, and `lengths` counts the samples that it stands for.
  subroutine convolution(handle, x, kernel, y, mode, axes, lengths, flags, plan, stat, errmsg)
    type(array_view), intent(in), target :: x, kernel, y
    integer, intent(in) :: mode
    type(integer_list), intent(in) :: axes, lengths
    integer(c_int32_t), intent(in) :: flags
    COMMON_ARGUMENTS
    type(planned_call) :: this
    logical :: is_spectrum

    is_spectrum = iand(flags, SHEAF_KERNEL_SPECTRUM) /= 0
    call this%start(handle, 'convolve')
    call this%add_array('x', x)
    if (is_spectrum) call this%add_array('spectrum', kernel)
    if (.not. is_spectrum) call this%add_array('kernel', kernel)
    call this%add_array('y', y)
    call this%add_list('axes', axes)
    call this%add_list('lengths', lengths)
    call this%add_option(mode)
    call this%add_option(flags)
    if (this%needs_plan(plan)) call make_plan(trim(merge('spectrum', 'kernel  ', is_spectrum)))
    if (this%ok()) call this%check(sheaf_convolution_execute(this%plan, x%data, kernel%data, y%data))
    call this%rename_argument('in', 'x')
    call this%rename_argument('out', 'y')
    call this%finish(plan, stat, errmsg)

  contains

    ! The axes go to C reversed, because a half spectrum is halved along the last axis that is listed.
    subroutine make_plan(kernel_name)
      character(*), intent(in) :: kernel_name
      integer(c_int64_t), allocatable, target :: c_axes(:)
      integer(c_int64_t), allocatable :: chosen(:)
      integer(c_int64_t), target :: kernel_shape(max_rank), kernel_strides(max_rank)
      integer(c_int64_t) :: y_shape(max_rank)
      type(sheaf_convolution_desc) :: desc

      if (kernel%rank < 1 .or. kernel%rank > x%rank) then
        call this%refuse(with_shape(kernel_name, kernel)//', but must have from one dimension to as many as x')
      end if
      call this%choose_axes(axes, kernel%rank, 'x', x, chosen)
      if (.not. this%ok()) return
      ! The dimensions that the kernel lacks are the last, and it is broadcast along them.
      kernel_shape = 1
      kernel_strides = 0
      kernel_shape(:kernel%rank) = kernel%shape(:kernel%rank)
      kernel_strides(:kernel%rank) = kernel%strides(:kernel%rank)
      if (is_spectrum) call count_samples(chosen, kernel_shape)
      if (.not. this%ok()) return

      c_axes = chosen(size(chosen):1:-1) - 1
      desc = sheaf_convolution_desc(struct_size=int(c_sizeof(desc)), flags=flags, mode=mode, dtype=x%dtype, rank=x%rank, &
                                    axis_count=size(chosen), shape=c_loc(x%shape), kernel_shape=c_loc(kernel_shape), &
                                    axes=c_loc(c_axes), in_strides=c_loc(x%strides), kernel_strides=c_loc(kernel_strides))
      call this%check(sheaf_convolution_output_shape(desc, y_shape))
      call this%rename_entries('kernel_shape', 'size('//kernel_name//', ', x%rank, reversed=.false.)
      call this%rename_entries('shape', 'size(x, ', x%rank, reversed=.false.)
      if (this%ok()) call this%expect_shape('y', y, y_shape(:x%rank), 'the result')
      if (.not. this%ok()) return
      desc%out_strides = c_loc(y%strides)
      if (c_associated(x%data, y%data)) desc%flags = ior(desc%flags, SHEAF_IN_PLACE)
      call this%check(sheaf_convolution_plan_create(handle, desc, this%plan))
    end subroutine

    ! Turns the extents of the spectrum into those of the kernel's samples.
    subroutine count_samples(chosen, extents)
      integer(c_int64_t), intent(in) :: chosen(:)
      integer(c_int64_t), intent(inout) :: extents(:)
      integer(c_int64_t) :: samples(size(chosen)), bins(size(chosen))

      samples = x%shape(chosen)
      if (lengths%given .and. lengths%length /= size(chosen)) then
        call this%refuse('lengths must have an entry for each of the axes '//text(chosen))
      else if (lengths%given) then
        samples = lengths%values(:lengths%length)
        if (any(samples < 1)) call this%refuse('lengths is '//text(samples)//', but each must be at least 1')
      end if
      bins = samples
      if (kernel%dtype /= x%dtype) bins(1) = samples(1)/2 + 1
      if (any(extents(chosen) /= bins)) then
        call this%refuse(with_shape('spectrum', kernel)//', but a kernel of '//text(samples)//' samples has ' &
                         //text(bins)//' bins along the axes '//text(chosen))
      end if
      extents(chosen) = samples
    end subroutine

  end subroutine

end module

module sheaf_convolution_EACH_TYPE
  use, intrinsic :: iso_c_binding
  use sheaf_c
  use sheaf_arguments
  use sheaf_calls
  use sheaf_convolution_work
  implicit none
  private
  public :: sheaf_convolve, sheaf_convolve_spectrum
  interface sheaf_convolve; module procedure convolve; end interface
  interface sheaf_convolve_spectrum; module procedure convolve_spectrum; end interface

contains

  subroutine convolve(handle, x, kernel, y, mode, axes, correlate, plan, stat, errmsg)
    ELEMENT, intent(in), target :: x(..), kernel(..)
    ELEMENT, intent(inout), target :: y(..)
    integer, intent(in), optional :: mode, axes(..)
    logical, intent(in), optional :: correlate
    COMMON_ARGUMENTS
    type(array_view) :: x_view, kernel_view, y_view

    call view(x, DTYPE, x_view)
    call view(kernel, DTYPE, kernel_view)
    call view(y, DTYPE, y_view)
    call convolution(handle, x_view, kernel_view, y_view, value_or(mode, SHEAF_CONVOLVE_FULL), &
                     LIST(axes), list_of(is_empty=.false.), &
                     flag_if(correlate, SHEAF_CORRELATE), plan, stat, errmsg)
  end subroutine

  subroutine convolve_spectrum(handle, x, spectrum, y, mode, axes, lengths, correlate, plan, stat, errmsg)
    ELEMENT, intent(in), target :: x(..)
    complex(WP), intent(in), target :: spectrum(..)
    ELEMENT, intent(inout), target :: y(..)
    integer, intent(in), optional :: mode, axes(..), lengths(..)
    logical, intent(in), optional :: correlate
    COMMON_ARGUMENTS
    type(array_view) :: x_view, spectrum_view, y_view

    call view(x, DTYPE, x_view)
    call view(spectrum, COMPLEX_DTYPE, spectrum_view)
    call view(y, DTYPE, y_view)
    call convolution(handle, x_view, spectrum_view, y_view, value_or(mode, SHEAF_CONVOLVE_CIRCULAR), &
                     LIST(axes), LIST(lengths), &
                     ior(SHEAF_KERNEL_SPECTRUM, flag_if(correlate, SHEAF_CORRELATE)), plan, stat, errmsg)
  end subroutine

end module
