! Distributed transforms of Fortran arrays. C gets every list reversed, since its first axis is the outermost in memory.
module sheaf_mpi
  use, intrinsic :: iso_c_binding
  use mpi_f08, only: MPI_Comm, MPI_Comm_rank, MPI_Comm_size
  use sheaf_c
  use sheaf_arguments, only: array_view, view, value_or, with_shape
  use sheaf_errors, only: sheaf_check, sheaf_string, report
  implicit none
  private
  public :: sheaf_mpi_plan, sheaf_mpi_boxes, sheaf_mpi_create, sheaf_mpi_execute, sheaf_mpi_destroy, sheaf_mpi_describe
  public :: SHEAF_MPI_SLABS, SHEAF_MPI_PENCILS, SHEAF_MPI_SAME_CUTS

  integer, parameter :: SHEAF_MPI_SLABS = 0, SHEAF_MPI_PENCILS = 1, SHEAF_MPI_SAME_CUTS = 2

  ! Destroying a plan is collective, so it has no finalizer.
  type :: sheaf_mpi_plan
    private
    type(c_ptr) :: plan = c_null_ptr
    logical :: is_cosine = .false.
    type(array_view) :: x, y
  end type

  type, bind(c) :: c_boxes
    integer(c_int64_t), dimension(SHEAF_MAX_RANK) :: in_first = 0, in_extents = 0, out_first = 0, out_extents = 0
  end type

  ! One of the descriptors is allocated, and points to the lists. `mistake` is empty unless the arguments are wrong.
  type :: description
    type(sheaf_fft_desc), allocatable :: fft
    type(sheaf_dct_desc), allocatable :: dct
    integer(c_int64_t), dimension(SHEAF_MAX_RANK) :: shape, axes, lengths, in_strides = 0, out_strides = 0
    character(:), allocatable :: mistake
  end type

  abstract interface
    integer(c_int32_t) function c_execute(plan, in, out, launch) bind(c)
      import
      type(c_ptr), value :: plan, in, out, launch
    end function
  end interface
  procedure(c_execute), bind(c, name='sheaf_mpi_fft_execute') :: execute_fft
  procedure(c_execute), bind(c, name='sheaf_mpi_dct_execute') :: execute_dct

  interface
    integer(c_int32_t) function dtype_of(array) bind(c, name='sheaf_mpi_fortran_dtype')
      import
      type(*), intent(in) :: array(..)
    end function

    integer(c_int32_t) function fft_boxes(desc, layout, process, count, boxes) bind(c, name='sheaf_mpi_fft_boxes')
      import
      type(sheaf_fft_desc), intent(in) :: desc
      integer(c_int32_t), value :: layout, process, count
      type(c_boxes), intent(inout) :: boxes
    end function

    integer(c_int32_t) function dct_boxes(desc, layout, process, count, boxes) bind(c, name='sheaf_mpi_dct_boxes')
      import
      type(sheaf_dct_desc), intent(in) :: desc
      integer(c_int32_t), value :: layout, process, count
      type(c_boxes), intent(inout) :: boxes
    end function

    integer(c_int32_t) function create(handle, comm, fft, dct, boxes, plan) bind(c, name='sheaf_mpi_fortran_create')
      import
      type(c_ptr), value :: handle
      integer(c_int), value :: comm
      type(sheaf_fft_desc), intent(in), optional :: fft
      type(sheaf_dct_desc), intent(in), optional :: dct
      type(c_boxes), intent(in) :: boxes
      type(c_ptr), intent(out) :: plan
    end function

    integer(c_int32_t) function refuse_plan(comm, message) bind(c, name='sheaf_mpi_fortran_refuse')
      import
      integer(c_int), value :: comm
      character(kind=c_char), intent(in) :: message(*)
    end function

    integer(c_int32_t) function refuse_execution(plan, status, message) bind(c, name='sheaf_mpi_refuse_execution')
      import
      type(c_ptr), value :: plan
      integer(c_int32_t), value :: status
      character(kind=c_char), intent(in) :: message(*)
    end function

    type(c_ptr) function describe_plan(plan) bind(c, name='sheaf_mpi_plan_describe')
      import
      type(c_ptr), value :: plan
    end function

    subroutine destroy(plan) bind(c, name='sheaf_mpi_plan_destroy')
      import
      type(c_ptr), value :: plan
    end subroutine
  end interface

contains

  ! This process's part of the input x and of the output y: its first indices in the whole array, and its shape.
  subroutine sheaf_mpi_boxes(comm, kind, shape, x_first, x_shape, y_first, y_shape, axes, layout, stat, errmsg)
    type(MPI_Comm), intent(in) :: comm
    integer, intent(in) :: kind, shape(:)
    integer, dimension(size(shape)), intent(out) :: x_first, x_shape, y_first, y_shape
    integer, intent(in), optional :: axes(:), layout
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(description), target :: wanted
    type(c_boxes) :: boxes
    integer :: process, count, chosen

    call describe(wanted, kind, SHEAF_F64, shape, axes)
    if (wanted%mistake /= '') then
      call report(SHEAF_INVALID_ARGUMENT, wanted%mistake, stat, errmsg)
      return
    end if
    call MPI_Comm_rank(comm, process)
    call MPI_Comm_size(comm, count)
    chosen = value_or(layout, SHEAF_MPI_SLABS)
    if (allocated(wanted%dct)) then
      call sheaf_check(dct_boxes(wanted%dct, chosen, process, count, boxes), stat, errmsg)
    else
      call sheaf_check(fft_boxes(wanted%fft, chosen, process, count, boxes), stat, errmsg)
    end if
    x_first = int(boxes%in_first(size(shape):1:-1)) + 1
    x_shape = int(boxes%in_extents(size(shape):1:-1))
    y_first = int(boxes%out_first(size(shape):1:-1)) + 1
    y_shape = int(boxes%out_extents(size(shape):1:-1))
  end subroutine

  ! Takes the types, shapes and strides of x and y, and touches neither.
  subroutine sheaf_mpi_create(handle, comm, kind, shape, x, x_first, y, y_first, plan, axes, scaling, scale, stat, errmsg)
    type(c_ptr), intent(in) :: handle
    type(MPI_Comm), intent(in) :: comm
    integer, intent(in) :: kind, shape(:), x_first(:), y_first(:)
    type(*), target :: x(..), y(..)
    type(sheaf_mpi_plan), intent(out) :: plan
    integer, intent(in), optional :: axes(:), scaling
    real(c_double), intent(in), optional :: scale
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(description), target :: wanted
    type(c_boxes) :: boxes
    integer(c_int32_t) :: precision, complex_type

    call view(x, dtype_of(x), plan%x)
    call view(y, dtype_of(y), plan%y)
    precision = merge(SHEAF_F32, SHEAF_F64, any(plan%x%dtype == [SHEAF_F32, SHEAF_COMPLEX_F32]))
    complex_type = merge(SHEAF_COMPLEX_F32, SHEAF_COMPLEX_F64, precision == SHEAF_F32)
    call describe(wanted, kind, precision, shape, axes, scaling, scale)
    plan%is_cosine = allocated(wanted%dct)
    call take('x', plan%x, x_first, SHEAF_FFT_REAL_FORWARD, boxes%in_first, boxes%in_extents, wanted%in_strides)
    call take('y', plan%y, y_first, SHEAF_FFT_REAL_INVERSE, boxes%out_first, boxes%out_extents, wanted%out_strides)
    if (wanted%mistake /= '') then
      call sheaf_check(refuse_plan(comm%MPI_VAL, wanted%mistake//c_null_char), stat, errmsg)
    else
      call sheaf_check(create(handle, comm%MPI_VAL, wanted%fft, wanted%dct, boxes, plan%plan), stat, errmsg)
    end if

  contains

    ! The array is real in a cosine transform and in the FFT of the kind `real_in`.
    subroutine take(name, array, first, real_in, c_first, c_extents, c_strides)
      character(*), intent(in) :: name
      type(array_view), intent(in) :: array
      integer, intent(in) :: first(:), real_in
      integer(c_int64_t), intent(inout) :: c_first(:), c_extents(:), c_strides(:)

      if (wanted%mistake /= '') return
      if (array%fault /= 0) then
        wanted%mistake = name//' has strides that Sheaf cannot use'
      else if (array%dtype /= merge(precision, complex_type, plan%is_cosine .or. kind == real_in)) then
        wanted%mistake = name//' has a type that does not suit the kind of transform, or the other array'
      else if (array%rank /= size(shape) .or. size(first) /= size(shape)) then
        wanted%mistake = with_shape(name, array)//', but it and '//name//'_first need one entry for each of shape'
      else
        c_first(size(first):1:-1) = first - 1
        c_extents(:array%rank) = array%shape(array%rank:1:-1)
        c_strides(:array%rank) = array%strides(array%rank:1:-1)
      end if
    end subroutine

  end subroutine

  ! x and y may be any arrays that are laid out as those of sheaf_mpi_create were.
  subroutine sheaf_mpi_execute(plan, x, y, stat, errmsg)
    type(sheaf_mpi_plan), intent(in) :: plan
    type(*), target :: x(..), y(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(array_view) :: from, to
    integer(c_int32_t) :: status

    call view(x, dtype_of(x), from)
    call view(y, dtype_of(y), to)
    if (.not. c_associated(plan%plan)) then
      call report(SHEAF_INVALID_ARGUMENT, 'the plan has not been created', stat, errmsg)
      return
    else if (.not. (alike(from, plan%x) .and. alike(to, plan%y))) then
      status = refuse_execution(plan%plan, SHEAF_INVALID_ARGUMENT, with_shape('x', from)//' and '//with_shape('y', to)// &
                                ', but the plan was made for another type, shape or stride'//c_null_char)
    else if (plan%is_cosine) then
      status = execute_dct(plan%plan, from%data, to%data, c_null_ptr)
    else
      status = execute_fft(plan%plan, from%data, to%data, c_null_ptr)
    end if
    call sheaf_check(status, stat, errmsg)
  end subroutine

  subroutine sheaf_mpi_destroy(plan)
    type(sheaf_mpi_plan), intent(inout) :: plan

    call destroy(plan%plan)
    plan%plan = c_null_ptr
  end subroutine

  function sheaf_mpi_describe(plan) result(steps)
    type(sheaf_mpi_plan), intent(in) :: plan
    character(:), allocatable :: steps

    steps = sheaf_string(describe_plan(plan%plan))
  end function

  logical function alike(given, planned)
    type(array_view), intent(in) :: given, planned

    alike = given%fault == 0 .and. given%dtype == planned%dtype .and. given%rank == planned%rank
    if (.not. alike) return
    associate (extents => given%shape(:given%rank))
      alike = all(extents == planned%shape(:given%rank))
      if (alike .and. all(extents > 0)) alike = all(extents == 1 .or. given%strides(:given%rank) == planned%strides(:given%rank))
    end associate
  end function

  ! `shape` is that of the real array in both real FFTs.
  subroutine describe(this, kind, precision, shape, axes, scaling, scale)
    type(description), intent(out), target :: this
    integer, intent(in) :: kind, precision, shape(:)
    integer, intent(in), optional :: axes(:), scaling
    real(c_double), intent(in), optional :: scale
    integer, allocatable :: chosen(:)
    type(sheaf_fft_desc) :: fft
    integer :: i, rank, count

    rank = size(shape)
    allocate (chosen, source=[(i, i=1, rank)])
    if (present(axes)) chosen = axes
    count = size(chosen)
    this%mistake = ''
    if (rank > SHEAF_MAX_RANK .or. count < 1 .or. count > rank .or. any(chosen < 1 .or. chosen > rank)) then
      this%mistake = 'axes must list some of the dimensions of shape, counted from 1'
      return
    end if
    this%shape(rank:1:-1) = shape
    this%axes(count:1:-1) = rank - chosen
    this%lengths(count:1:-1) = shape(chosen)
    if (kind == SHEAF_FFT_REAL_INVERSE) this%shape(rank + 1 - chosen(1)) = shape(chosen(1))/2 + 1

    fft = sheaf_fft_desc(struct_size=int(c_sizeof(fft)), kind=kind, precision=precision, rank=rank, axis_count=count, &
                         shape=c_loc(this%shape), axes=c_loc(this%axes), lengths=c_loc(this%lengths), &
                         in_strides=c_loc(this%in_strides), out_strides=c_loc(this%out_strides), &
                         scaling=value_or(scaling, merge(SHEAF_SCALE_CUSTOM, SHEAF_SCALE_NONE, present(scale))))
    if (present(scale)) fft%scale = scale
    if (kind < SHEAF_DCT_I .or. kind > SHEAF_DST_IV) then
      this%fft = fft
    else
      this%dct = sheaf_dct_desc(kind=kind, precision=precision, rank=rank, axis_count=count, shape=fft%shape, &
                                axes=fft%axes, in_strides=fft%in_strides, out_strides=fft%out_strides, &
                                scaling=fft%scaling, scale=fft%scale)
      this%dct%struct_size = int(c_sizeof(this%dct))
    end if
  end subroutine

end module
