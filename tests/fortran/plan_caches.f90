! Plan caches, and their copies. test_module.py also runs this under Valgrind.
program plan_caches
  use, intrinsic :: iso_c_binding
  use sheaf
  use checks
  implicit none

  type :: solver
    integer :: label
    type(sheaf_plan_cache) :: plan
  end type

  call start_checks()
  call test_plan_cache()
  call test_growing_array()
  call test_assignment()
  call test_copy_of_a_copy()
  call finish_checks()

contains

  subroutine test_plan_cache()
    type(sheaf_plan_cache) :: plan, copy
    type(sheaf_plan_cache), allocatable :: clone
    complex(dp) :: x(4, 4), y(4, 4)
    integer :: round

    do round = 1, 2
      x = random(4, 4)
      call sheaf_fft(handle, x, y, axes=[1], plan=plan)
      call expect(near(y, matmul(dft(4), x)), 'a kept plan, on new data')
    end do
    copy = plan
    call expect(index(plan%describe(), 'fft.') == 1 .and. copy%describe() == '', 'a copy does not share the plan')
    allocate (clone, source=plan)
    call expect(clone%describe() == '', 'nor does a clone')
    deallocate (clone)
    call sheaf_fft(handle, x, y, axes=[1], plan=plan)
    call expect(near(y, matmul(dft(4), x)), 'the plan outlives its clone')
    call sheaf_fft(handle, x, y, axes=[2], plan=plan)
    call expect(near(y, matmul(x, dft(4))), 'other axes plan anew')
    call sheaf_fft(handle, x(4:1:-1, :), y, axes=[2], plan=plan)
    call expect(near(y, matmul(x(4:1:-1, :), dft(4))), 'other strides plan anew')
    call sheaf_copy(handle, x, y, plan=plan)
    call expect(near(y, x), 'another operation plans anew')
  end subroutine

  subroutine transform_with(plan)
    type(sheaf_plan_cache), intent(inout) :: plan
    complex(dp) :: x(5, 2), y(5, 2)

    x = random(5, 2)
    call sheaf_fft(handle, x, y, axes=[1], plan=plan)
    call expect(near(y, matmul(dft(5), x)) .and. plan%describe() /= '', 'a transform with a cache that was copied')
  end subroutine

  subroutine test_growing_array()
    type(solver), allocatable :: solvers(:)
    type(solver) :: next
    integer :: count, i

    allocate (solvers(0))
    do count = 1, 6
      next%label = count
      call transform_with(next%plan)
      solvers = [solvers, next]
      call expect(size(solvers) == count, 'an array that holds caches grows')
      do i = 1, size(solvers)
        call expect(solvers(i)%label == i, 'and keeps its other components')
        call transform_with(solvers(i)%plan)
      end do
    end do
  end subroutine

  subroutine test_assignment()
    type(solver) :: first, second

    first%label = 1
    second = first
    call transform_with(first%plan)
    call transform_with(second%plan)
    second = first
    call expect(second%plan%describe() == '' .and. first%plan%describe() /= '', 'assignment leaves the plan to its owner')
    call transform_with(second%plan)
    call first%plan%clear()
    call transform_with(second%plan)
  end subroutine

  ! The allocator is likely to put the last copy where the owner was.
  subroutine test_copy_of_a_copy()
    type(sheaf_plan_cache) :: owner, copy, last

    call transform_with(owner)
    copy = owner
    call owner%clear()
    last = copy
    call expect(last%describe() == '', 'a copy never takes a destroyed plan for its own')
    call transform_with(last)
  end subroutine

end program
