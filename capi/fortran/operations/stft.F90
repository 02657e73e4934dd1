module sheaf_stft_work
  use, intrinsic :: iso_c_binding
  use sheaf_c
  use sheaf_arguments
  use sheaf_calls
  implicit none
  private
  public :: short_time

contains

  ! x is (sample, ...) and spectra is (bin, frame, ...), whichever of them is the input.
  subroutine short_time(handle, kind, x, window, hop, spectra, fft_length, center, plan, stat, errmsg)
    integer(c_int32_t), intent(in) :: kind
    type(array_view), intent(in) :: x, window, spectra
    integer, intent(in) :: hop
    integer, intent(in), optional :: fft_length
    logical, intent(in), optional :: center
    COMMON_ARGUMENTS
    type(planned_call) :: this

    call this%start(handle, 'stft')
    call this%add_option(kind)
    call this%add_array('x', x)
    call this%add_array('window', window)
    call this%add_array('spectra', spectra)
    call this%add_option(hop)
    call this%add_option(fft_length)
    call this%add_option(flag_if(center, SHEAF_CENTER_FRAMES))
    if (this%needs_plan(plan)) call make_plan()
    if (kind == SHEAF_STFT_INVERSE) then
      call execute('spectra', spectra, 'x', x)
    else
      call execute('x', x, 'spectra', spectra)
    end if
    call this%finish(plan, stat, errmsg)

  contains

    ! C has the samples and the bins last, so every list of dimensions is reversed.
    subroutine make_plan()
      integer(c_int64_t), target :: c_shape(x%rank), signal_strides(x%rank), spectra_strides(spectra%rank)
      integer(c_int64_t) :: spectra_shape(x%rank + 1)
      type(sheaf_stft_desc) :: desc

      if (x%rank == 0) then
        call this%refuse('x is a scalar, but must have a dimension of samples')
        return
      end if
      c_shape = x%shape(x%rank:1:-1)
      signal_strides = x%strides(x%rank:1:-1)
      desc = sheaf_stft_desc(struct_size=int(c_sizeof(desc)), flags=flag_if(center, SHEAF_CENTER_FRAMES), kind=kind, &
                             precision=x%dtype, rank=x%rank, shape=c_loc(c_shape), signal_strides=c_loc(signal_strides), &
                             window_length=window%shape(1), hop=hop, fft_length=value_or(fft_length, 0))
      call this%check(sheaf_stft_spectra_shape(desc, spectra_shape))
      call this%rename_entries('shape', 'size(x, ', x%rank, reversed=.true.)
      call this%reword('window_length', 'size(window)')
      if (this%ok()) call this%expect_shape('spectra', spectra, spectra_shape(x%rank + 1:1:-1), 'the transform of x')
      if (.not. this%ok()) return
      spectra_strides = spectra%strides(spectra%rank:1:-1)
      desc%spectra_strides = c_loc(spectra_strides)
      call this%check(sheaf_stft_plan_create(handle, desc, this%plan))
    end subroutine

    subroutine execute(in_name, in, out_name, out)
      character(*), intent(in) :: in_name, out_name
      type(array_view), intent(in) :: in, out

      if (.not. this%ok()) return
      call this%check(sheaf_stft_execute(this%plan, in%data, window%data, out%data))
      call this%rename_argument('in', in_name)
      call this%rename_argument('out', out_name)
    end subroutine

  end subroutine

end module

#define DECLARE_FRAMING \
  integer, intent(in) :: hop; integer, intent(in), optional :: fft_length; logical, intent(in), optional :: center

module sheaf_stft_EACH_REAL
  use, intrinsic :: iso_c_binding
  use sheaf_c
  use sheaf_arguments
  use sheaf_calls
  use sheaf_stft_work
  implicit none
  private
  public :: sheaf_stft, sheaf_istft
  interface sheaf_stft; module procedure stft, power_stft; end interface
  interface sheaf_istft; module procedure istft; end interface

contains

  subroutine stft(handle, x, window, hop, spectra, fft_length, center, plan, stat, errmsg)
    ELEMENT, intent(in), target :: x(..)
    complex(WP), intent(inout), target :: spectra(..)
    ELEMENT, intent(in), target :: window(:)
    DECLARE_FRAMING
    COMMON_ARGUMENTS
    type(array_view) :: x_view, spectra_view

    call view(x, DTYPE, x_view)
    call view(spectra, COMPLEX_DTYPE, spectra_view)
    call with_window(handle, SHEAF_STFT_FORWARD, x_view, window, hop, spectra_view, fft_length, center, plan, stat, errmsg)
  end subroutine

  subroutine power_stft(handle, x, window, hop, spectra, fft_length, center, plan, stat, errmsg)
    ELEMENT, intent(in), target :: x(..)
    ELEMENT, intent(inout), target :: spectra(..)
    ELEMENT, intent(in), target :: window(:)
    DECLARE_FRAMING
    COMMON_ARGUMENTS
    type(array_view) :: x_view, spectra_view

    call view(x, DTYPE, x_view)
    call view(spectra, DTYPE, spectra_view)
    call with_window(handle, SHEAF_STFT_POWER, x_view, window, hop, spectra_view, fft_length, center, plan, stat, errmsg)
  end subroutine

  subroutine istft(handle, spectra, window, hop, x, fft_length, center, plan, stat, errmsg)
    ELEMENT, intent(inout), target :: x(..)
    complex(WP), intent(in), target :: spectra(..)
    ELEMENT, intent(in), target :: window(:)
    DECLARE_FRAMING
    COMMON_ARGUMENTS
    type(array_view) :: x_view, spectra_view

    call view(x, DTYPE, x_view)
    call view(spectra, COMPLEX_DTYPE, spectra_view)
    call with_window(handle, SHEAF_STFT_INVERSE, x_view, window, hop, spectra_view, fft_length, center, plan, stat, errmsg)
  end subroutine

  ! C takes a dense window. The attribute contiguous would not do: GNU Fortran 12 ignores it for an associate name.
  subroutine with_window(handle, kind, x, window, hop, spectra, fft_length, center, plan, stat, errmsg)
    integer(c_int32_t), intent(in) :: kind
    type(array_view), intent(in) :: x, spectra
    ELEMENT, intent(in), target :: window(:)
    DECLARE_FRAMING
    COMMON_ARGUMENTS
    ELEMENT, allocatable, target :: dense(:)
    type(array_view) :: window_view

    call view(window, DTYPE, window_view)
    if (size(window) > 1 .and. (window_view%strides(1) /= 1 .or. window_view%fault /= 0)) then
      dense = window
      call view(dense, DTYPE, window_view)
    end if
    call short_time(handle, kind, x, window_view, hop, spectra, fft_length, center, plan, stat, errmsg)
  end subroutine

end module
