module sheaf_scalars_EACH_TYPE
  use, intrinsic :: iso_c_binding
  use sheaf_c
  implicit none

contains

  ! An optional factor as C takes it. An absent one is 1.
  type(sheaf_scalar) function scalar(factor)
    ELEMENT, intent(in), optional :: factor

    scalar = sheaf_scalar(1, 0)
    if (present(factor)) scalar = sheaf_scalar(real(factor, WP), aimag(cmplx(factor, kind=WP)))
  end function

end module
