! LIST(axes) turns an argument `integer, intent(in), optional :: axes(..)` into an integer_list. It is a macro because
! older GNU Fortran forgets an empty constructor when it is passed on: see array_view.c.
#if defined(__GFORTRAN__) && __GNUC__ < 15
#define LIST(given) list_of(given, sheaf_is_empty_list(given))
#else
#define LIST(given) list_of(given, .false.)
#endif

! The arguments of the generic procedures, in forms that are the same for every element type.
module sheaf_arguments
  use, intrinsic :: iso_c_binding
  use sheaf_c
  use sheaf_errors
  implicit none
  private
  public :: max_rank, array_view, view, fractional_stride, foreign_descriptor, descriptors_agree, with_shape
  public :: integer_list, list_of, sheaf_is_empty_list
  public :: matrices, vectors, value_or, flag_if

  integer, parameter :: max_rank = 15
  integer(c_int32_t), parameter :: fractional_stride = 1, foreign_descriptor = 2

  ! Strides count elements. `fault` is 0 for an array that Sheaf can use.
  type, bind(c) :: array_view
    type(c_ptr) :: data
    integer(c_int32_t) :: dtype, rank, fault
    integer(c_int64_t) :: shape(max_rank), strides(max_rank)
  end type

  ! An optional argument such as `axes`. `values` is filled only if `length` is 1 to max_rank.
  type :: integer_list
    logical :: given
    integer :: length
    integer(c_int64_t) :: values(max_rank)
  end type

  interface
    subroutine view(array, dtype, found) bind(c, name='sheaf_fortran_view')
      import
      type(*), target :: array(..)
      integer(c_int32_t), value :: dtype
      type(array_view), intent(out) :: found
    end subroutine

    logical function sheaf_is_empty_list(list)
      integer, intent(in) :: list(..)
    end function
  end interface

contains

  ! Whether the C code reads a known array rightly. Two compilers can give different layouts the same version.
  logical function descriptors_agree()
    real(c_float), target :: known(4, 3)
    type(array_view) :: found

    call view(known(::2, :), SHEAF_F32, found)
    descriptors_agree = found%fault == 0 .and. found%rank == 2
    if (descriptors_agree) descriptors_agree = all(found%shape(:2) == [2, 3]) .and. all(found%strides(:2) == [2, 4])
  end function

  ! "x has shape [4, 3]"
  function with_shape(name, array)
    character(*), intent(in) :: name
    type(array_view), intent(in) :: array
    character(:), allocatable :: with_shape

    with_shape = name//' has shape '//text(array%shape(:array%rank))
  end function

  ! A scalar is a list of one. An array of several dimensions is no list, and gets the length 0, which is refused.
  type(integer_list) function list_of(given, is_empty) result(list)
    integer, intent(in), optional :: given(..)
    logical, value :: is_empty

    list%given = present(given) .or. is_empty
    list%length = 0
    if (.not. present(given)) return
    select rank (given)
    rank (0)
      list%length = 1
      list%values(1) = given
    rank (1)
      list%length = size(given)
      if (list%length <= max_rank) list%values(:list%length) = given
    end select
  end function

  ! The array is (row, column) or (row, column, matrix).
  type(sheaf_matrix_batch) function matrices(array)
    type(array_view), intent(in) :: array

    matrices = sheaf_matrix_batch(array%dtype, SHEAF_STRIDED, 1, array%shape(1), array%shape(2), 0, array%strides(1), &
                                  array%strides(2))
    if (array%rank == 2) return
    matrices%count = array%shape(3)
    matrices%batch_stride = array%strides(3)
  end function

  ! The array is (row) or (row, vector).
  type(sheaf_matrix_batch) function vectors(array)
    type(array_view), intent(in) :: array

    vectors = sheaf_matrix_batch(array%dtype, SHEAF_STRIDED, 1, array%shape(1), 1, 0, array%strides(1), 0)
    if (array%rank == 1) return
    vectors%count = array%shape(2)
    vectors%batch_stride = array%strides(2)
  end function

  ! The flag if an optional argument asks for it, and otherwise 0.
  integer(c_int32_t) pure function flag_if(wanted, flag)
    logical, intent(in), optional :: wanted
    integer(c_int32_t), value :: flag

    flag_if = 0
    if (present(wanted)) flag_if = merge(flag, 0, wanted)
  end function

  integer pure function value_or(given, default)
    integer, intent(in), optional :: given
    integer, value :: default

    value_or = default
    if (present(given)) value_or = given
  end function

end module
