! What every generic procedure does around its C calls. See operations/copy_and_add.f90 for the steps in order.
module sheaf_calls
  use, intrinsic :: iso_c_binding
  use sheaf_c
  use sheaf_arguments
  use sheaf_errors
  use sheaf_plan_caches
  implicit none
  private
  public :: planned_call, sheaf_plan_cache

  character(*), parameter :: wrong_header = 'the C part of the module sheaf was built with the ISO_Fortran_binding.h' &
                                            //' of another compiler; build it with that of this Fortran compiler'

  ! One call of a generic procedure. It remembers its first failure, and `finish` reports that.
  type :: planned_call
    type(c_ptr) :: plan
    logical, private :: plan_is_new
    integer, private :: key_length
    integer(c_int64_t), private :: key(max_key_length)
    integer(c_int32_t), private :: status
    character(1024), private :: message
  contains
    ! First describe everything that the plan depends on.
    procedure, non_overridable :: start, add_array, add_list, add_option, add_real, add_word
    ! If there is no plan for that yet, check the arguments and make one.
    procedure, non_overridable :: needs_plan, expect_shape, expect_matrices, expect_batch, choose_axes, refuse
    ! Make each C call only while all is well, and pass its status to `check`.
    procedure, non_overridable :: ok, check, finish
    ! Put a message of C in the terms of the Fortran call.
    procedure, non_overridable :: reword, rename_argument, rename_entries, name_failed_matrix
  end type

contains

  ! The first 8 letters of `operation` tell its plans from those of other operations.
  subroutine start(this, handle, operation)
    class(planned_call), intent(inout) :: this
    type(c_ptr), intent(in) :: handle
    character(*), intent(in) :: operation
    character(8) :: letters

    letters = operation
    this%key(1) = transfer(handle, 0_c_intptr_t)
    this%key(2) = transfer(letters, 0_c_int64_t)
    this%key_length = 2
    this%plan = c_null_ptr
    this%plan_is_new = .false.
    this%status = SHEAF_OK
  end subroutine

  subroutine add_word(this, word)
    class(planned_call), intent(inout) :: this
    integer(c_int64_t), value :: word

    this%key_length = this%key_length + 1
    this%key(this%key_length) = word
  end subroutine

  subroutine add_array(this, name, array)
    class(planned_call), intent(inout) :: this
    character(*), intent(in) :: name
    type(array_view), intent(in), optional :: array
    integer :: axis

    if (.not. present(array)) then
      call add_word(this, 0_c_int64_t)
      return
    end if
    if (array%fault == foreign_descriptor) call fail(this, SHEAF_UNSUPPORTED, wrong_header)
    if (array%fault == fractional_stride) then
      call this%refuse(name//' has a stride that is no whole number of elements; pass a copy')
    end if
    call add_word(this, int(array%dtype*(max_rank + 1) + array%rank, c_int64_t))
    do axis = 1, array%rank
      this%key(this%key_length + 2*axis - 1) = array%shape(axis)
      this%key(this%key_length + 2*axis) = array%strides(axis)
    end do
    this%key_length = this%key_length + 2*array%rank
  end subroutine

  subroutine add_list(this, name, list)
    class(planned_call), intent(inout) :: this
    character(*), intent(in) :: name
    type(integer_list), intent(in) :: list
    integer :: i

    if (list%given .and. (list%length < 1 .or. list%length > max_rank)) then
      call this%refuse(name//' must be a list of at least one entry, and at most one for each dimension')
      return
    end if
    call add_word(this, int(list%length, c_int64_t))
    do i = 1, list%length
      call add_word(this, list%values(i))
    end do
  end subroutine

  subroutine add_option(this, option)
    class(planned_call), intent(inout) :: this
    integer, intent(in), optional :: option

    call add_word(this, -huge(0_c_int64_t))
    if (present(option)) this%key(this%key_length) = option
  end subroutine

  subroutine add_real(this, option)
    class(planned_call), intent(inout) :: this
    real(c_double), intent(in), optional :: option

    call add_word(this, merge(1_c_int64_t, 0_c_int64_t, present(option)))
    if (present(option)) call add_word(this, transfer(option, 0_c_int64_t))
  end subroutine

  ! Takes the cache's plan if it suits. If this is true, the caller is to create `this%plan`.
  logical function needs_plan(this, cache)
    class(planned_call), intent(inout) :: this
    type(sheaf_plan_cache), intent(in), optional :: cache

    if (ok(this) .and. present(cache)) this%plan = plan_for(cache, this%key(:this%key_length))
    needs_plan = .false.
    if (c_associated(this%plan)) return
    if (.not. descriptors_agree()) then
      this%status = SHEAF_UNSUPPORTED
      this%message = wrong_header
    end if
    needs_plan = ok(this)
    this%plan_is_new = needs_plan
  end function

  ! `source` names what has the expected shape, such as 'the result'.
  subroutine expect_shape(this, name, array, expected, source)
    class(planned_call), intent(inout) :: this
    character(*), intent(in) :: name, source
    type(array_view), intent(in) :: array
    integer(c_int64_t), intent(in) :: expected(:)

    if (array%rank == size(expected)) then
      if (all(array%shape(:array%rank) == expected)) return
    end if
    call this%refuse(with_shape(name, array)//', but '//source//' has shape '//text(expected))
  end subroutine

  subroutine expect_matrices(this, name, array)
    class(planned_call), intent(inout) :: this
    character(*), intent(in) :: name
    type(array_view), intent(in) :: array

    if (array%rank == 2 .or. array%rank == 3) return
    call this%refuse(with_shape(name, array)//', but must have 2 or 3 dimensions')
  end subroutine

  ! `batch` is the array as matrices or as vectors. `reason` ends the message, as 'to match a' does.
  subroutine expect_batch(this, name, array, batch, rows, cols, count, reason)
    class(planned_call), intent(inout) :: this
    character(*), intent(in) :: name, reason
    type(array_view), intent(in) :: array
    type(sheaf_matrix_batch), intent(in) :: batch
    integer(c_int64_t), intent(in) :: rows, cols, count

    if (batch%rows == rows .and. batch%cols == cols .and. batch%count == count) return
    call this%refuse(with_shape(name, array)//', but must hold '//number(count)//' ' &
                     //trim(merge('matrix  ', 'matrices', count == 1))//' of '//number(rows)//' x '//number(cols)//' '//reason)
  end subroutine

  ! The dimensions of an array that `axes` lists, or else its first `default_count`.
  subroutine choose_axes(this, axes, default_count, name, array, chosen)
    class(planned_call), intent(inout) :: this
    type(integer_list), intent(in) :: axes
    integer, intent(in) :: default_count
    character(*), intent(in) :: name
    type(array_view), intent(in) :: array
    integer(c_int64_t), allocatable, intent(out) :: chosen(:)
    integer :: i

    chosen = [(int(i, c_int64_t), i=1, default_count)]
    if (axes%given) chosen = axes%values(:axes%length)
    if (size(chosen) > 0 .and. all(chosen >= 1 .and. chosen <= array%rank)) then
      if (all([(count(chosen == chosen(i)) == 1, i=1, size(chosen))])) return
    end if
    call this%refuse('axes is '//text(chosen)//', but must list different dimensions of '//name//', which has shape ' &
                     //text(array%shape(:array%rank)))
  end subroutine

  subroutine refuse(this, message)
    class(planned_call), intent(inout) :: this
    character(*), intent(in) :: message

    call fail(this, SHEAF_INVALID_ARGUMENT, message)
  end subroutine

  subroutine fail(this, status, message)
    class(planned_call), intent(inout) :: this
    integer(c_int32_t), intent(in) :: status
    character(*), intent(in) :: message

    if (.not. ok(this)) return
    this%status = status
    this%message = message
  end subroutine

  logical function ok(this)
    class(planned_call), intent(in) :: this

    ok = this%status == SHEAF_OK
  end function

  ! Takes the status of a C call. A descriptor's field is a Fortran argument of the same name, so "desc." is dropped.
  subroutine check(this, status)
    class(planned_call), intent(inout) :: this
    integer(c_int32_t), value :: status

    if (status == SHEAF_OK) return
    call fail(this, status, sheaf_string(sheaf_last_error()))
    call this%reword('desc.', '')
  end subroutine

  ! Replaces each `old` in the message. `new` must not contain it.
  subroutine reword(this, old, new)
    class(planned_call), intent(inout) :: this
    character(*), intent(in) :: old, new
    integer :: at

    if (ok(this)) return
    do
      at = index(this%message, old)
      if (at == 0) return
      this%message = this%message(:at - 1)//new//this%message(at + len(old):)
    end do
  end subroutine

  ! With the c_name 'shape' and the opening 'size(x, ', turns "shape[0]" into "size(x, 1)". C has the `count` entries
  ! in Fortran's order, or else reversed.
  subroutine rename_entries(this, c_name, opening, count, reversed)
    class(planned_call), intent(inout) :: this
    character(*), intent(in) :: c_name, opening
    integer, intent(in) :: count
    logical, intent(in) :: reversed
    integer(c_int64_t) :: i

    if (ok(this)) return
    do i = 0, count - 1
      call this%reword(c_name//'['//number(i)//']', opening//number(merge(count - i, i + 1, reversed))//')')
    end do
  end subroutine

  ! Where a message starts with the C name of an argument, gives it the Fortran one.
  subroutine rename_argument(this, c_name, name)
    class(planned_call), intent(inout) :: this
    character(*), intent(in) :: c_name, name

    if (ok(this)) return
    if (index(this%message, c_name//' ') == 1) this%message = name//this%message(len(c_name) + 1:)
  end subroutine

  ! After a factorization of `array`, turns C's "matrix 1 of a" into "a(:, :, 2)".
  subroutine name_failed_matrix(this, name, array)
    class(planned_call), intent(inout) :: this
    character(*), intent(in) :: name
    type(array_view), intent(in) :: array
    character(:), allocatable :: section
    integer(c_int64_t) :: from_zero

    if (this%status /= SHEAF_NOT_POSITIVE_DEFINITE) return
    read (this%message(len('matrix') + 1:), *) from_zero
    section = name
    if (array%rank == 3) section = name//'(:, :, '//number(from_zero + 1)//')'
    this%message = section//this%message(index(this%message, ' is not'):)
  end subroutine

  ! Keeps or destroys a new plan, and reports the outcome.
  subroutine finish(this, cache, stat, errmsg)
    class(planned_call), intent(inout) :: this
    type(sheaf_plan_cache), intent(inout), optional :: cache
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (this%plan_is_new .and. c_associated(this%plan)) then
      if (present(cache)) then
        call keep(cache, this%key(:this%key_length), this%plan)
      else
        call sheaf_plan_destroy(this%plan)
      end if
    end if
    if (present(stat)) stat = this%status
    if (.not. ok(this)) call report(this%status, trim(this%message), stat, errmsg)
  end subroutine

end module
