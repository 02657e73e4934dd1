module sheaf_copy_and_add_work
  use, intrinsic :: iso_c_binding
  use sheaf_c
  use sheaf_arguments
  use sheaf_calls
  implicit none
  private
  public :: copy_matrices, add_matrices

contains

  subroutine copy_matrices(handle, a, b, op, alpha, plan, stat, errmsg)
    type(array_view), intent(in) :: a, b
    integer, intent(in) :: op
    type(sheaf_scalar), intent(in) :: alpha
    COMMON_ARGUMENTS
    type(planned_call) :: this

    call this%start(handle, 'copy')
    call this%add_array('a', a)
    call this%add_array('b', b)
    call this%add_option(op)
    if (this%needs_plan(plan)) call make_plan()
    if (this%ok()) call this%check(sheaf_copy_execute(this%plan, alpha, a%data, b%data))
    call this%finish(plan, stat, errmsg)

  contains

    subroutine make_plan()
      type(sheaf_copy_desc) :: desc

      call expect_source(this, 'a', a, 'op', op, 'b', b)
      if (.not. this%ok()) return
      desc = sheaf_copy_desc(int(c_sizeof(desc)), op=op, a=matrices(a), b=matrices(b))
      call this%check(sheaf_copy_plan_create(handle, desc, this%plan))
    end subroutine

  end subroutine

  subroutine add_matrices(handle, a, b, c, op_a, op_b, alpha, beta, plan, stat, errmsg)
    type(array_view), intent(in) :: a, b, c
    integer, intent(in) :: op_a, op_b
    type(sheaf_scalar), intent(in) :: alpha, beta
    COMMON_ARGUMENTS
    type(planned_call) :: this

    call this%start(handle, 'add')
    call this%add_array('a', a)
    call this%add_array('b', b)
    call this%add_array('c', c)
    call this%add_option(op_a)
    call this%add_option(op_b)
    if (this%needs_plan(plan)) call make_plan()
    if (this%ok()) call this%check(sheaf_add_execute(this%plan, alpha, a%data, beta, b%data, c%data))
    call this%finish(plan, stat, errmsg)

  contains

    subroutine make_plan()
      type(sheaf_add_desc) :: desc

      call expect_source(this, 'a', a, 'op_a', op_a, 'c', c)
      call expect_source(this, 'b', b, 'op_b', op_b, 'c', c)
      if (.not. this%ok()) return
      desc = sheaf_add_desc(int(c_sizeof(desc)), op_a=op_a, op_b=op_b, a=matrices(a), b=matrices(b), c=matrices(c))
      call this%check(sheaf_add_plan_create(handle, desc, this%plan))
    end subroutine

  end subroutine

  subroutine expect_source(this, name, source, op_name, op, out_name, out)
    type(planned_call), intent(inout) :: this
    character(*), intent(in) :: name, op_name, out_name
    type(array_view), intent(in) :: source, out
    integer, intent(in) :: op
    type(sheaf_matrix_batch) :: from

    call this%expect_matrices(name, source)
    call this%expect_matrices(out_name, out)
    if (.not. this%ok()) return
    from = matrices(source)
    ! C refuses any other op, and names it.
    select case (op)
    case (SHEAF_OP_NONE, SHEAF_OP_CONJUGATE)
      call this%expect_batch(out_name, out, matrices(out), from%rows, from%cols, from%count, 'to match '//name)
    case (SHEAF_OP_TRANSPOSE, SHEAF_OP_CONJ_TRANSPOSE)
      call this%expect_batch(out_name, out, matrices(out), from%cols, from%rows, from%count, &
                             'to match '//name//' after '//op_name)
    end select
  end subroutine

end module

module sheaf_copy_and_add_EACH_TYPE
  use, intrinsic :: iso_c_binding
  use sheaf_c
  use sheaf_arguments
  use sheaf_calls
  use sheaf_copy_and_add_work
  use sheaf_scalars_EACH_TYPE
  implicit none
  private
  public :: sheaf_copy, sheaf_add
  interface sheaf_copy; module procedure copy; end interface
  interface sheaf_add; module procedure add; end interface

contains

  subroutine copy(handle, a, b, op, alpha, plan, stat, errmsg)
    ELEMENT, intent(in), target :: a(..)
    ELEMENT, intent(inout), target :: b(..)
    integer, intent(in), optional :: op
    ELEMENT, intent(in), optional :: alpha
    COMMON_ARGUMENTS
    type(array_view) :: a_view, b_view

    call view(a, DTYPE, a_view)
    call view(b, DTYPE, b_view)
    call copy_matrices(handle, a_view, b_view, value_or(op, SHEAF_OP_NONE), scalar(alpha), plan, stat, errmsg)
  end subroutine

  subroutine add(handle, a, b, c, op_a, op_b, alpha, beta, plan, stat, errmsg)
    ELEMENT, intent(in), target :: a(..), b(..)
    ELEMENT, intent(inout), target :: c(..)
    integer, intent(in), optional :: op_a, op_b
    ELEMENT, intent(in), optional :: alpha, beta
    COMMON_ARGUMENTS
    type(array_view) :: a_view, b_view, c_view

    call view(a, DTYPE, a_view)
    call view(b, DTYPE, b_view)
    call view(c, DTYPE, c_view)
    call add_matrices(handle, a_view, b_view, c_view, value_or(op_a, SHEAF_OP_NONE), value_or(op_b, SHEAF_OP_NONE), &
                      scalar(alpha), scalar(beta), plan, stat, errmsg)
  end subroutine

end module
