! C strings, and failures in the manner of Fortran's own stat and errmsg.
module sheaf_errors
  use, intrinsic :: iso_c_binding
  use sheaf_c
  implicit none
  private
  public :: sheaf_string, sheaf_check, report, text, number

  interface
    integer(c_size_t) pure function strlen(string) bind(c)
      import
      type(c_ptr), value :: string
    end function
  end interface

contains

  ! The text of a `const char*` that a C call returned; empty for null.
  function sheaf_string(string) result(characters)
    type(c_ptr), intent(in) :: string
    character(:), allocatable :: characters
    character(kind=c_char), pointer :: letters(:)

    characters = ''
    if (.not. c_associated(string)) return
    call c_f_pointer(string, letters, [strlen(string)])
    characters = transfer(letters, repeat(' ', size(letters)))
  end function

  ! Takes the status of a C call. Without stat, a failure stops the program with its message.
  subroutine sheaf_check(status, stat, errmsg)
    integer(c_int32_t), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(stat)) stat = status
    if (status /= SHEAF_OK) call report(status, sheaf_string(sheaf_last_error()), stat, errmsg)
  end subroutine

  subroutine report(status, message, stat, errmsg)
    integer(c_int32_t), intent(in) :: status
    character(*), intent(in) :: message
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (.not. present(stat)) error stop 'sheaf: '//message
    stat = status
    if (present(errmsg)) errmsg = message
  end subroutine

  ! "[4, 3]"
  function text(numbers)
    integer(c_int64_t), intent(in) :: numbers(:)
    character(:), allocatable :: text
    character(22*size(numbers) + 1) :: digits

    write (digits, '(*(i0, :, ", "))') numbers
    text = '['//trim(digits)//']'
  end function

  function number(value)
    integer(c_int64_t), intent(in) :: value
    character(:), allocatable :: number
    character(20) :: digits

    write (digits, '(i0)') value
    number = trim(digits)
  end function

end module
