! The module sheaf_mpi, against the module sheaf on the whole array.
program distributed
  use, intrinsic :: iso_c_binding
  use mpi_f08
  use sheaf
  use sheaf_mpi
  implicit none
  integer, parameter :: grid(3) = [10, 7, 5]
  type(c_ptr) :: handle
  real(c_double) :: field(10, 7, 5)
  integer :: process, i

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, process)
  call sheaf_check(sheaf_handle_create(SHEAF_BACKEND_CPU, 0, handle))
  field = reshape([(sin(0.37_c_double*i*i), i=1, size(field))], grid)
  call real_transforms(SHEAF_MPI_SLABS)
  call real_transforms(ior(SHEAF_MPI_PENCILS, SHEAF_MPI_SAME_CUTS))
  call cosines_and_mistakes()
  call sheaf_handle_destroy(handle)
  call MPI_Finalize()

contains

  ! x is the inside of an array with a halo.
  subroutine real_transforms(layout)
    integer, intent(in) :: layout
    complex(c_double) :: spectrum(6, 7, 5)
    real(c_double), allocatable, target :: haloed(:, :, :)
    real(c_double), pointer :: x(:, :, :)
    complex(c_double), allocatable :: y(:, :, :)
    integer, dimension(3) :: a, m, b, n
    type(sheaf_mpi_plan) :: forward, inverse

    call sheaf_mpi_boxes(MPI_COMM_WORLD, SHEAF_FFT_REAL_FORWARD, grid, a, m, b, n, layout=layout)
    allocate (haloed(0:m(1) + 1, 0:m(2) + 1, m(3)), y(n(1), n(2), n(3)))
    x => haloed(1:m(1), 1:m(2), :)
    call sheaf_mpi_create(handle, MPI_COMM_WORLD, SHEAF_FFT_REAL_FORWARD, grid, x, a, y, b, forward)
    call sheaf_mpi_create(handle, MPI_COMM_WORLD, SHEAF_FFT_REAL_INVERSE, grid, y, b, x, a, inverse, scaling=SHEAF_SCALE_BY_SIZE)
    if (index(sheaf_mpi_describe(forward), 'exchange') == 0) error stop 'the plan has no exchange'

    associate (own => field(a(1):a(1) + m(1) - 1, a(2):a(2) + m(2) - 1, a(3):a(3) + m(3) - 1))
      x = own
      call sheaf_mpi_execute(forward, x, y)
      call sheaf_rfft(handle, field, spectrum)
      if (any(abs(y - spectrum(b(1):b(1) + n(1) - 1, b(2):b(2) + n(2) - 1, b(3):b(3) + n(3) - 1)) > 1e-12)) then
        error stop 'the spectrum is wrong'
      end if
      haloed = 7
      call sheaf_mpi_execute(inverse, y, x)
      if (any(abs(x - own) > 1e-13) .or. any(abs(haloed(0, :, :) - 7) > 0)) error stop 'the field did not come back'
    end associate
    call sheaf_mpi_destroy(forward)
    call sheaf_mpi_destroy(inverse)
  end subroutine

  subroutine cosines_and_mistakes()
    real(c_float), allocatable :: x(:, :), y(:, :)
    integer, allocatable :: integers(:, :)
    integer, dimension(2) :: a, m, b, n
    type(sheaf_mpi_plan) :: plan
    integer :: stat
    character(300) :: message

    call sheaf_mpi_boxes(MPI_COMM_WORLD, SHEAF_DCT_II, [8, 9], a, m, b, n, axes=[2])
    allocate (x(m(1), m(2)), y(n(1), n(2)), integers(n(1), n(2)))
    x = 1
    call sheaf_mpi_create(handle, MPI_COMM_WORLD, SHEAF_DCT_II, [8, 9], x, a, y, b, plan, axes=[2], scale=0.5_c_double)
    call sheaf_mpi_execute(plan, x, y)
    if (n(2) /= 9 .or. any(abs(y(:, 1) - 9) > 1e-5) .or. any(abs(y(:, 2:)) > 1e-5)) error stop 'the cosines are wrong'

    call sheaf_mpi_execute(plan, x(:, merge(2, 1, process == 1):), y, stat, message)
    if (stat /= SHEAF_INVALID_ARGUMENT .or. index(message, 'rank 1: x has shape') /= 1) error stop message
    call sheaf_mpi_destroy(plan)

    if (process == 1) then
      call sheaf_mpi_create(handle, MPI_COMM_WORLD, SHEAF_DCT_II, [8, 9], x, a, integers, b, plan, stat=stat, errmsg=message)
    else
      call sheaf_mpi_create(handle, MPI_COMM_WORLD, SHEAF_DCT_II, [8, 9], x, a, y, b, plan, stat=stat, errmsg=message)
    end if
    if (stat /= SHEAF_INVALID_ARGUMENT .or. index(message, 'rank 1: y has a type') /= 1) error stop message
  end subroutine

end program
