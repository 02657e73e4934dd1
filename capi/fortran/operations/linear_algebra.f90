! The operations around a Cholesky factor: the posdef plan, the triangular solve and the product.
module sheaf_linear_algebra_work
  use, intrinsic :: iso_c_binding
  use sheaf_c
  use sheaf_arguments
  use sheaf_calls
  use sheaf_cholesky_work
  implicit none
  private
  public :: posdef_arrays, posdef_results, solve_triangles, multiply_matrices

  ! Those that the caller left out are not allocated.
  type :: posdef_arrays
    type(array_view) :: a
    type(array_view), allocatable :: b, shift, mean, log_determinant, quadratic_form, inverse
  end type

contains

  subroutine posdef_results(handle, arrays, triangle, flags, info, plan, stat, errmsg)
    type(posdef_arrays), intent(in) :: arrays
    integer, intent(in) :: triangle, flags
    integer(c_int32_t), optional :: info(:)
    COMMON_ARGUMENTS
    type(planned_call) :: this

    call this%start(handle, 'posdef')
    call this%add_array('a', arrays%a)
    call this%add_array('b', arrays%b)
    call this%add_array('shift', arrays%shift)
    call this%add_array('mean', arrays%mean)
    call this%add_array('log_determinant', arrays%log_determinant)
    call this%add_array('quadratic_form', arrays%quadratic_form)
    call this%add_array('inverse', arrays%inverse)
    call this%add_option(triangle)
    call this%add_option(flags)
    if (this%needs_plan(plan)) call make_plan(arrays%a)
    if (present(info)) then
      call expect_info(this, size(info), 'a', arrays%a)
      if (this%ok() .and. size(info) > 0) call execute(info)
    else
      if (this%ok()) call execute()
    end if
    call this%finish(plan, stat, errmsg)

  contains

    subroutine make_plan(a)
      type(array_view), intent(in) :: a
      type(sheaf_posdef_desc) :: desc
      integer(c_int64_t), parameter :: one = 1
      integer(c_int64_t) :: n, count

      call expect_squares(this, 'a', a)
      if (.not. this%ok()) return
      desc = sheaf_posdef_desc(int(c_sizeof(desc)), ior(flags, SHEAF_BROADCAST), triangle, a=matrices(a))
      n = desc%a%rows
      count = desc%a%count
      if (allocated(arrays%b)) then
        desc%b = items(this, 'b', arrays%b, merge(1, 2, arrays%b%rank == a%rank - 1))
        if (allocated(arrays%quadratic_form)) desc%b = for_all(desc%b, count)
        call this%expect_batch('b', arrays%b, desc%b, n, desc%b%cols, count, 'to match a')
      end if
      if (allocated(arrays%shift)) desc%shift = beside_a('shift', arrays%shift, 0, one, one, count, .true.)
      if (allocated(arrays%mean)) desc%mean = beside_a('mean', arrays%mean, 1, n, one, count, .true.)
      if (allocated(arrays%inverse)) desc%inverse = beside_a('inverse', arrays%inverse, 2, n, n, count, .false.)
      if (allocated(arrays%log_determinant)) then
        desc%log_determinant = beside_a('log_determinant', arrays%log_determinant, 0, one, one, count, .false.)
      end if
      if (allocated(arrays%quadratic_form)) then
        if (.not. allocated(arrays%b)) call this%refuse('quadratic_form is present, but b is not')
        if (.not. this%ok()) return
        ! The forms of an item are a column here, and a row in C.
        desc%quadratic_form = transposed(beside_a('quadratic_form', arrays%quadratic_form, &
                                                  merge(0, 1, arrays%b%rank == a%rank - 1), desc%b%cols, one, count, .false.))
      end if
      if (this%ok()) call this%check(sheaf_posdef_plan_create(handle, desc, this%plan))
    end subroutine

    type(sheaf_matrix_batch) function beside_a(name, array, item_rank, rows, cols, count, is_input) result(batch)
      character(*), intent(in) :: name
      type(array_view), intent(in) :: array
      integer, intent(in) :: item_rank
      integer(c_int64_t), intent(in) :: rows, cols, count
      logical, intent(in) :: is_input

      batch = items(this, name, array, item_rank)
      if (is_input) batch = for_all(batch, count)
      call this%expect_batch(name, array, batch, rows, cols, count, 'to match a')
    end function

    subroutine execute(dense_info)
      integer(c_int32_t), optional, target :: dense_info(*)
      type(sheaf_posdef_data) :: data

      data = sheaf_posdef_data(int(c_sizeof(data)), 0, arrays%a%data, address(arrays%b), address(arrays%shift), &
                               address(arrays%mean), address(arrays%log_determinant), address(arrays%quadratic_form), &
                               address(arrays%inverse))
      if (present(dense_info)) data%info = c_loc(dense_info)
      call this%check(sheaf_posdef_execute(this%plan, data))
      call this%name_failed_matrix('a', arrays%a)
    end subroutine

  end subroutine

  subroutine solve_triangles(handle, a, b, side, triangle, op, diagonal, info, plan, stat, errmsg)
    type(array_view), intent(in) :: a, b
    integer, intent(in) :: side, triangle, op, diagonal
    integer(c_int32_t), intent(in), optional :: info(:)
    COMMON_ARGUMENTS
    type(planned_call) :: this

    call this%start(handle, 'trsm')
    call this%add_array('a', a)
    call this%add_array('b', b)
    call this%add_option(side)
    call this%add_option(triangle)
    call this%add_option(op)
    call this%add_option(diagonal)
    if (this%needs_plan(plan)) call make_plan()
    if (present(info)) then
      call expect_info(this, size(info), merge('b', 'a', b%rank == 3), merge(b, a, b%rank == 3))
      if (this%ok()) call this%check(sheaf_triangular_solve(this%plan, a%data, b%data, info))
    else
      if (this%ok()) call this%check(sheaf_triangular_solve(this%plan, a%data, b%data))
    end if
    call this%finish(plan, stat, errmsg)

  contains

    subroutine make_plan()
      type(sheaf_triangular_desc) :: desc
      logical :: has_vectors

      call expect_squares(this, 'a', a)
      if (.not. this%ok()) return
      has_vectors = b%rank == a%rank - 1
      desc = sheaf_triangular_desc(int(c_sizeof(desc)), SHEAF_BROADCAST, side, triangle, op, diagonal, matrices(a), &
                                   items(this, 'b', b, merge(1, 2, has_vectors)))
      if (.not. has_vectors) desc%a = for_all(desc%a, desc%b%count)
      if (side == SHEAF_RIGHT) then
        if (has_vectors) desc%b = transposed(desc%b)
        call this%expect_batch('b', b, desc%b, desc%b%rows, desc%a%rows, desc%a%count, 'to match a on the right')
      else
        call this%expect_batch('b', b, desc%b, desc%a%rows, desc%b%cols, desc%a%count, 'to match a')
      end if
      if (this%ok()) call this%check(sheaf_triangular_plan_create(handle, desc, this%plan))
    end subroutine

  end subroutine

  ! `forms` has the options of a sheaf_product_desc, and none of its batches.
  subroutine multiply_matrices(handle, a, b, c, forms, alpha, beta, info, plan, stat, errmsg)
    type(array_view), intent(in) :: a, b, c
    type(sheaf_product_desc), intent(in) :: forms
    type(sheaf_scalar), intent(in) :: alpha, beta
    integer(c_int32_t), intent(in), optional :: info(:)
    COMMON_ARGUMENTS
    type(planned_call) :: this

    call this%start(handle, 'product')
    call this%add_array('a', a)
    call this%add_array('b', b)
    call this%add_array('c', c)
    call this%add_option(forms%flags)
    call this%add_option(forms%op_a)
    call this%add_option(forms%op_b)
    call this%add_option(forms%triangle_a)
    call this%add_option(forms%triangle_c)
    if (this%needs_plan(plan)) call make_plan()
    if (present(info)) then
      call expect_info(this, size(info), 'c', c)
      if (this%ok()) call this%check(sheaf_product_execute(this%plan, alpha, a%data, b%data, beta, c%data, info))
    else
      if (this%ok()) call this%check(sheaf_product_execute(this%plan, alpha, a%data, b%data, beta, c%data))
    end if
    call this%finish(plan, stat, errmsg)

  contains

    subroutine make_plan()
      type(sheaf_product_desc) :: desc

      desc = forms
      desc%struct_size = int(c_sizeof(desc))
      desc%flags = ior(desc%flags, SHEAF_BROADCAST)
      desc%c = items(this, 'c', c, 2)
      desc%a = for_all(items(this, 'a', a, 2), desc%c%count)
      desc%b = for_all(items(this, 'b', b, 2), desc%c%count)
      call this%expect_batch('a', a, desc%a, desc%a%rows, desc%a%cols, desc%c%count, 'to match c, or one for all')
      call this%expect_batch('b', b, desc%b, desc%b%rows, desc%b%cols, desc%c%count, 'to match c, or one for all')
      if (this%ok()) call this%check(sheaf_product_plan_create(handle, desc, this%plan))
    end subroutine

  end subroutine

  ! The array as a batch of numbers, columns or matrices, by `item_rank`. A further dimension counts them.
  type(sheaf_matrix_batch) function items(this, name, array, item_rank)
    type(planned_call), intent(inout) :: this
    character(*), intent(in) :: name
    type(array_view), intent(in) :: array
    integer, intent(in) :: item_rank

    items = sheaf_matrix_batch(array%dtype, SHEAF_STRIDED, 1, 1, 1)
    if (array%rank /= item_rank .and. array%rank /= item_rank + 1) then
      call this%refuse(with_shape(name, array)//', but must have '//achar(iachar('0') + item_rank)//' or ' &
                       //achar(iachar('1') + item_rank)//' dimensions')
    else if (item_rank == 2) then
      items = matrices(array)
    else if (item_rank == 1) then
      items = vectors(array)
    else if (array%rank == 1) then
      items%count = array%shape(1)
      items%batch_stride = array%strides(1)
    end if
  end function

  ! An input with one item serves the whole batch.
  type(sheaf_matrix_batch) function for_all(batch, count)
    type(sheaf_matrix_batch), intent(in) :: batch
    integer(c_int64_t), intent(in) :: count

    for_all = batch
    if (batch%count /= 1) return
    for_all%count = count
    for_all%batch_stride = 0
  end function

  type(sheaf_matrix_batch) function transposed(batch)
    type(sheaf_matrix_batch), intent(in) :: batch

    transposed = sheaf_matrix_batch(batch%dtype, batch%addressing, batch%count, batch%cols, batch%rows, &
                                    batch%batch_stride, batch%col_stride, batch%row_stride)
  end function

  type(c_ptr) function address(array)
    type(array_view), intent(in), optional :: array

    address = c_null_ptr
    if (present(array)) address = array%data
  end function

end module

module sheaf_linear_algebra_EACH_TYPE
  use, intrinsic :: iso_c_binding
  use sheaf_c
  use sheaf_arguments
  use sheaf_calls
  use sheaf_linear_algebra_work
  use sheaf_scalars_EACH_TYPE
  implicit none
  private
  public :: sheaf_posdef, sheaf_potri, sheaf_trsm, sheaf_gemm
  interface sheaf_posdef; module procedure posdef; end interface
  interface sheaf_potri; module procedure potri; end interface
  interface sheaf_trsm; module procedure trsm; end interface
  interface sheaf_gemm; module procedure gemm; end interface

contains

  ! a, b and info have no intent, since the options decide whether they are written.
  subroutine posdef(handle, a, b, shift, mean, log_determinant, quadratic_form, inverse, triangle, factored, &
                    keep_matrix, both_triangles, info, plan, stat, errmsg)
    ELEMENT, target :: a(..)
    ELEMENT, optional, target :: b(..)
    real(WP), intent(in), optional, target :: shift(..)
    ELEMENT, intent(in), optional, target :: mean(..)
    real(WP), intent(inout), optional, target :: log_determinant(..), quadratic_form(..)
    ELEMENT, intent(inout), optional, target :: inverse(..)
    integer, intent(in), optional :: triangle
    logical, intent(in), optional :: factored, keep_matrix, both_triangles
    integer(c_int32_t), optional :: info(:)
    COMMON_ARGUMENTS
    type(posdef_arrays) :: arrays

    call view(a, DTYPE, arrays%a)
    if (present(b)) call view_elements(b, arrays%b)
    if (present(mean)) call view_elements(mean, arrays%mean)
    if (present(inverse)) call view_elements(inverse, arrays%inverse)
    if (present(shift)) call view_reals(shift, arrays%shift)
    if (present(log_determinant)) call view_reals(log_determinant, arrays%log_determinant)
    if (present(quadratic_form)) call view_reals(quadratic_form, arrays%quadratic_form)
    call posdef_results(handle, arrays, value_or(triangle, SHEAF_LOWER), &
                        flag_if(factored, SHEAF_FACTORED) + flag_if(keep_matrix, SHEAF_KEEP_MATRIX) &
                        + flag_if(both_triangles, SHEAF_BOTH_TRIANGLES), info, plan, stat, errmsg)
  end subroutine

  subroutine view_elements(array, found)
    ELEMENT, target :: array(..)
    type(array_view), allocatable, intent(out) :: found

    allocate (found)
    call view(array, DTYPE, found)
  end subroutine

  subroutine view_reals(array, found)
    real(WP), target :: array(..)
    type(array_view), allocatable, intent(out) :: found

    allocate (found)
    call view(array, PRECISION, found)
  end subroutine

  subroutine potri(handle, a, triangle, both_triangles, info, plan, stat, errmsg)
    ELEMENT, intent(inout), target :: a(..)
    integer, intent(in), optional :: triangle
    logical, intent(in), optional :: both_triangles
    integer(c_int32_t), intent(in), optional :: info(:)
    COMMON_ARGUMENTS
    type(posdef_arrays) :: arrays

    call view(a, DTYPE, arrays%a)
    arrays%inverse = arrays%a
    call posdef_results(handle, arrays, value_or(triangle, SHEAF_LOWER), &
                        SHEAF_FACTORED + SHEAF_IN_PLACE + flag_if(both_triangles, SHEAF_BOTH_TRIANGLES), info, plan, &
                        stat, errmsg)
  end subroutine

  subroutine trsm(handle, a, b, side, triangle, op, diagonal, info, plan, stat, errmsg)
    ELEMENT, intent(in), target :: a(..)
    ELEMENT, intent(inout), target :: b(..)
    integer, intent(in), optional :: side, triangle, op, diagonal
    integer(c_int32_t), intent(in), optional :: info(:)
    COMMON_ARGUMENTS
    type(array_view) :: a_view, b_view

    call view(a, DTYPE, a_view)
    call view(b, DTYPE, b_view)
    call solve_triangles(handle, a_view, b_view, value_or(side, SHEAF_LEFT), value_or(triangle, SHEAF_LOWER), &
                         value_or(op, SHEAF_OP_NONE), value_or(diagonal, SHEAF_NON_UNIT_DIAGONAL), info, plan, stat, errmsg)
  end subroutine

  subroutine gemm(handle, a, b, c, op_a, op_b, alpha, beta, triangle_a, triangle_c, both_triangles, info, plan, stat, &
                  errmsg)
    ELEMENT, intent(in), target :: a(..), b(..)
    ELEMENT, intent(inout), target :: c(..)
    integer, intent(in), optional :: op_a, op_b, triangle_a, triangle_c
    ELEMENT, intent(in), optional :: alpha, beta
    logical, intent(in), optional :: both_triangles
    integer(c_int32_t), intent(in), optional :: info(:)
    COMMON_ARGUMENTS
    type(array_view) :: a_view, b_view, c_view
    type(sheaf_product_desc) :: forms

    call view(a, DTYPE, a_view)
    call view(b, DTYPE, b_view)
    call view(c, DTYPE, c_view)
    forms = sheaf_product_desc(0, flag_if(both_triangles, SHEAF_BOTH_TRIANGLES), value_or(op_a, SHEAF_OP_NONE), &
                               value_or(op_b, SHEAF_OP_NONE), value_or(triangle_a, 0), value_or(triangle_c, 0))
    call multiply_matrices(handle, a_view, b_view, c_view, forms, scalar(alpha), &
                           merge(scalar(beta), sheaf_scalar(0, 0), present(beta)), info, plan, stat, errmsg)
  end subroutine

end module
