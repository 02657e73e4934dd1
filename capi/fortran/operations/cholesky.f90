module sheaf_cholesky_work
  use, intrinsic :: iso_c_binding
  use sheaf_c
  use sheaf_arguments
  use sheaf_calls
  use sheaf_errors
  implicit none
  private
  public :: cholesky, factor_only, solve_only, factor_and_solve, expect_squares, right_sides, expect_info

  integer, parameter :: factor_only = 1, solve_only = 2, factor_and_solve = 3

contains

  subroutine cholesky(handle, work, a, b, triangle, info, plan, stat, errmsg)
    integer, intent(in) :: work
    type(array_view), intent(in) :: a
    type(array_view), intent(in), optional :: b
    integer, intent(in), optional :: triangle
    integer(c_int32_t), optional :: info(:)
    COMMON_ARGUMENTS
    type(planned_call) :: this

    call this%start(handle, 'cholesky')
    call this%add_array('a', a)
    call this%add_array('b', b)
    call this%add_option(triangle)
    if (this%needs_plan(plan)) call make_plan()
    if (present(info)) then
      call expect_info(this, size(info), 'a', a)
      if (this%ok()) call execute(info)
    else
      if (this%ok()) call execute()
    end if
    call this%finish(plan, stat, errmsg)

  contains

    subroutine make_plan()
      type(sheaf_cholesky_desc) :: desc

      call expect_squares(this, 'a', a)
      if (.not. this%ok()) return
      desc = sheaf_cholesky_desc(int(c_sizeof(desc)), triangle=value_or(triangle, SHEAF_LOWER), a=matrices(a))
      if (present(b)) desc%b = right_sides(this, 'b', b, a)
      if (this%ok()) call this%check(sheaf_cholesky_plan_create(handle, desc, this%plan))
    end subroutine

    subroutine execute(dense_info)
      integer(c_int32_t), optional :: dense_info(*)

      select case (work)
      case (factor_only)
        call this%check(sheaf_cholesky_factor(this%plan, a%data, dense_info))
      case (solve_only)
        call this%check(sheaf_cholesky_solve(this%plan, a%data, b%data, dense_info))
        call this%rename_argument('factor', 'a')
      case default
        call this%check(sheaf_cholesky_factor_solve(this%plan, a%data, b%data, dense_info))
      end select
      call this%name_failed_matrix('a', a)
    end subroutine

  end subroutine

  subroutine expect_squares(this, name, array)
    type(planned_call), intent(inout) :: this
    character(*), intent(in) :: name
    type(array_view), intent(in) :: array

    call this%expect_matrices(name, array)
    if (.not. this%ok()) return
    if (array%shape(1) /= array%shape(2)) call this%refuse(with_shape(name, array)//', but its matrices must be square')
  end subroutine

  ! An array with one dimension fewer than `a` holds one right-hand side for each matrix.
  type(sheaf_matrix_batch) function right_sides(this, name, b, a) result(sides)
    type(planned_call), intent(inout) :: this
    character(*), intent(in) :: name
    type(array_view), intent(in) :: b, a

    if (b%rank == a%rank - 1) then
      sides = vectors(b)
    else
      call this%expect_matrices(name, b)
      if (.not. this%ok()) return
      sides = matrices(b)
    end if
    call this%expect_batch(name, b, sides, a%shape(1), sides%cols, product(a%shape(3:a%rank)), 'to match a')
  end function

  subroutine expect_info(this, entries, name, a)
    type(planned_call), intent(inout) :: this
    integer, intent(in) :: entries
    character(*), intent(in) :: name
    type(array_view), intent(in) :: a

    if (entries == product(a%shape(3:a%rank))) return
    call this%refuse('info must have an entry for each matrix of '//name//', which has shape '//text(a%shape(:a%rank)))
  end subroutine

end module

module sheaf_cholesky_EACH_TYPE
  use, intrinsic :: iso_c_binding
  use sheaf_c
  use sheaf_arguments
  use sheaf_calls
  use sheaf_cholesky_work
  implicit none
  private
  public :: sheaf_potrf, sheaf_potrs, sheaf_posv
  interface sheaf_potrf; module procedure potrf; end interface
  interface sheaf_potrs; module procedure potrs; end interface
  interface sheaf_posv; module procedure posv; end interface

contains

  subroutine potrf(handle, a, triangle, info, plan, stat, errmsg)
    ELEMENT, intent(inout), target :: a(..)
    integer, intent(in), optional :: triangle
    integer(c_int32_t), intent(inout), optional :: info(:)
    COMMON_ARGUMENTS
    type(array_view) :: a_view

    call view(a, DTYPE, a_view)
    call cholesky(handle, factor_only, a_view, triangle=triangle, info=info, plan=plan, stat=stat, errmsg=errmsg)
  end subroutine

  subroutine potrs(handle, a, b, triangle, info, plan, stat, errmsg)
    ELEMENT, intent(in), target :: a(..)
    ELEMENT, intent(inout), target :: b(..)
    integer, intent(in), optional :: triangle
    integer(c_int32_t), intent(in), optional :: info(:)
    COMMON_ARGUMENTS
    type(array_view) :: a_view, b_view

    call view(a, DTYPE, a_view)
    call view(b, DTYPE, b_view)
    call cholesky(handle, solve_only, a_view, b_view, triangle, info, plan, stat, errmsg)
  end subroutine

  subroutine posv(handle, a, b, triangle, info, plan, stat, errmsg)
    ELEMENT, intent(inout), target :: a(..), b(..)
    integer, intent(in), optional :: triangle
    integer(c_int32_t), intent(inout), optional :: info(:)
    COMMON_ARGUMENTS
    type(array_view) :: a_view, b_view

    call view(a, DTYPE, a_view)
    call view(b, DTYPE, b_view)
    call cholesky(handle, factor_and_solve, a_view, b_view, triangle, info, plan, stat, errmsg)
  end subroutine

end module
