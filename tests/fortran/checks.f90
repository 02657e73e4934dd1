! What the test programs share: a handle, the last call's stat and message, and Fortran's own arithmetic as the oracle.
module checks
  use, intrinsic :: iso_c_binding
  use sheaf
  implicit none

  integer, parameter :: dp = c_double
  type(c_ptr) :: handle
  character(300) :: message
  integer :: stat
  integer, private :: failures = 0

contains

  subroutine start_checks()
    call sheaf_check(sheaf_handle_create(SHEAF_BACKEND_CPU, 0, handle))
  end subroutine

  subroutine finish_checks()
    call sheaf_handle_destroy(handle)
    if (failures > 0) error stop 1
  end subroutine

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what

    if (holds) return
    print '(2a)', 'FAILED: ', what
    failures = failures + 1
  end subroutine

  subroutine expect_refusal(words)
    character(*), intent(in) :: words

    call expect(stat == SHEAF_INVALID_ARGUMENT .and. index(message, words) > 0, words//' / '//trim(message))
    call expect(index(message, 'desc.') == 0, 'a field of C in: '//trim(message))
  end subroutine

  function random(rows, cols) result(values)
    integer, intent(in) :: rows, cols
    complex(dp) :: values(rows, cols)
    real(dp) :: parts(rows, cols, 2)

    call random_number(parts)
    values = cmplx(parts(:, :, 1), parts(:, :, 2), dp)
  end function

  function dft(n) result(matrix)
    integer, intent(in) :: n
    complex(dp) :: matrix(n, n)
    integer :: i, j

    matrix = reshape([((exp(cmplx(0, -2*acos(-1.0_dp)*mod(i*j, n)/n, dp)), i=0, n - 1), j=0, n - 1)], [n, n])
  end function

  logical function near(found, expected)
    complex(dp), intent(in) :: found(:, :), expected(:, :)

    near = all(abs(found - expected) < 1e-12_dp)
  end function

end module
