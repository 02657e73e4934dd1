! A program for FFTW that knows nothing of Sheaf. It prints a line for each transform: a name, and sums that depend on
! every value and on its place. test_programs.py compares those lines between the libraries.
#if BITS == 32
#define WP c_float
#define LEGACY(name) sfftw_/**/name
#define MODERN(name) fftwf_/**/name
#else
#define WP c_double
#define LEGACY(name) dfftw_/**/name
#define MODERN(name) fftw_/**/name
#endif

module wisdom_text
  implicit none
  character(1000) :: text
contains
  subroutine write_character(letter, length)
    character, intent(in) :: letter
    integer, intent(inout) :: length
    length = length + 1
    text(length:length) = letter
  end subroutine

  subroutine read_character(code, position)
    integer, intent(out) :: code
    integer, intent(inout) :: position
    position = position + 1
    code = merge(ichar(text(position:position)), -1, position <= len_trim(text))
  end subroutine
end module

program transforms
  use, intrinsic :: iso_c_binding
  use wisdom_text
  implicit none
  include 'fftw3.f03'
  integer, parameter :: room = 6000, flags = FFTW_ESTIMATE
  real(WP) :: a(2*room), b(2*room), c(2*room), d(2*room)
  complex(WP) :: x(room), y(room)
  integer(c_int64_t) :: plan, state = 1
  integer :: trial

  call fill()
  call basic_and_advanced()
  do trial = 1, 140
    call random_guru(trial)
  end do
  call modern()
  call threads_and_wisdom()

contains

  ! From 1 to limit.
  integer function draw(limit)
    integer, intent(in) :: limit
    state = modulo(state*48271, 2147483647_c_int64_t)
    draw = 1 + int(modulo(state/8, int(limit, c_int64_t)))
  end function

  subroutine fill()
    integer :: i
    a = [(real(modulo(i*i, 1009), WP)/1009 - 0.5_/**/WP, i=1, 2*room)]
    c = a(2*room:1:-1)
    x = cmplx(a(:room), c(:room), WP)
    b = 0
    d = 0
    y = 0
  end subroutine

  subroutine report(name)
    character(*), intent(in) :: name
    real(c_double) :: results(2*room)
    integer :: i
    results = b + 2*d + 3*[real(y), aimag(y)]
    print '(a, 2es25.16)', name, norm2(results), sum(results*[(modulo(i*i, 31) - 15, i=1, 2*room)])/15
    call fill()
  end subroutine

  subroutine finish(name)
    character(*), intent(in) :: name
    call LEGACY(destroy_plan)(plan)
    call report(name)
  end subroutine

  subroutine run(name)
    character(*), intent(in) :: name
    if (plan == 0) error stop 'no plan for '//name
    call LEGACY(execute)(plan)
    call finish(name)
  end subroutine

  subroutine basic_and_advanced()
    integer, parameter :: n(3) = [6, 5, 4], roomy(3) = [8, 7, 4], halved(3) = [4, 6, 5]
    integer, parameter :: kinds(3) = [FFTW_R2HC, FFTW_REDFT10, FFTW_RODFT11]

    call LEGACY(plan_dft)(plan, 3, n, x, y, FFTW_FORWARD, flags); call run('dft')
    call LEGACY(plan_dft_1d)(plan, 6, x, y, FFTW_BACKWARD, flags); call run('dft_1d')
    call LEGACY(plan_dft_2d)(plan, 6, 5, x, y, FFTW_FORWARD, flags); call run('dft_2d')
    call LEGACY(plan_dft_3d)(plan, 6, 5, 4, x, y, FFTW_BACKWARD, flags); call run('dft_3d')
    call LEGACY(plan_dft_r2c)(plan, 3, n, a, y, flags); call run('r2c')
    call LEGACY(plan_dft_r2c_1d)(plan, 6, a, y, flags); call run('r2c_1d')
    call LEGACY(plan_dft_r2c_2d)(plan, 6, 5, a, y, flags); call run('r2c_2d')
    call LEGACY(plan_dft_r2c_3d)(plan, 6, 5, 4, a, y, flags); call run('r2c_3d')
    call LEGACY(plan_dft_c2r)(plan, 3, n, x, b, flags); call run('c2r')
    call LEGACY(plan_dft_c2r_1d)(plan, 6, x, b, flags); call run('c2r_1d')
    call LEGACY(plan_dft_c2r_2d)(plan, 6, 5, x, b, flags); call run('c2r_2d')
    call LEGACY(plan_dft_c2r_3d)(plan, 6, 5, 4, x, b, flags); call run('c2r_3d')
    call LEGACY(plan_r2r)(plan, 3, n, a, b, kinds, flags); call run('r2r')
    call LEGACY(plan_r2r_1d)(plan, 6, a, b, kinds(1), flags); call run('r2r_1d')
    call LEGACY(plan_r2r_2d)(plan, 6, 5, a, b, kinds(1), kinds(2), flags); call run('r2r_2d')
    call LEGACY(plan_r2r_3d)(plan, 6, 5, 4, a, b, kinds(1), kinds(2), kinds(3), flags); call run('r2r_3d')
    call LEGACY(plan_many_dft)(plan, 3, n, 2, x, roomy, 2, 1, y, n, 1, 130, FFTW_FORWARD, flags); call run('many_dft')
    call LEGACY(plan_many_dft_r2c)(plan, 3, n, 2, a, roomy, 2, 1, y, halved, 1, 130, flags); call run('many_r2c')
    call LEGACY(plan_many_dft_c2r)(plan, 3, n, 2, x, halved, 1, 130, b, roomy, 2, 1, flags); call run('many_c2r')
    call LEGACY(plan_many_r2r)(plan, 3, n, 2, a, roomy, 2, 1, b, n, 1, 130, kinds, flags); call run('many_r2r')
  end subroutine

  ! Strides for the dimensions in a random order, with random gaps.
  subroutine lay_out(n, strides)
    integer, intent(in) :: n(:)
    integer, intent(out) :: strides(:)
    integer :: step, chosen, i
    strides = 0
    step = 1
    do i = 1, size(n)
      chosen = draw(size(n))
      do while (strides(chosen) /= 0)
        chosen = modulo(chosen, size(n)) + 1
      end do
      strides(chosen) = step
      step = step*(n(chosen) + draw(2) - 1)
    end do
  end subroutine

  subroutine random_guru(trial)
    integer, intent(in) :: trial
    integer :: rank, loops, i, n(5), is(5), os(5), kinds(3)

    rank = draw(3)
    loops = draw(5 - rank) - 1
    do i = 1, 5
      n(i) = 1 + draw(6)
      kinds(min(i, 3)) = draw(11) - 1
    end do
    call lay_out(n(:rank + loops), is(:rank + loops))
    call lay_out(n(:rank + loops), os(:rank + loops))
#define DIMENSIONS plan, rank, n, is, os, loops, n(rank + 1:), is(rank + 1:), os(rank + 1:)
    select case (modulo(trial, 7))
    case (0)
      call LEGACY(plan_guru_dft)(DIMENSIONS, x, y, FFTW_BACKWARD, flags)
      call LEGACY(execute_dft)(plan, x, y)
    case (1)
      call LEGACY(plan_guru_dft_r2c)(DIMENSIONS, a, y, flags)
      call LEGACY(execute_dft_r2c)(plan, a, y)
    case (2)
      call LEGACY(plan_guru_dft_c2r)(DIMENSIONS, x, b, flags)
      call LEGACY(execute_dft_c2r)(plan, x, b)
    case (3)
      call LEGACY(plan_guru_r2r)(DIMENSIONS, a, b, kinds, flags)
      call LEGACY(execute_r2r)(plan, a, b)
    case (4)
      call LEGACY(plan_guru_split_dft)(DIMENSIONS, a, c, b, d, flags)
      call LEGACY(execute_split_dft)(plan, a, c, b, d)
    case (5)
      call LEGACY(plan_guru_split_dft_r2c)(DIMENSIONS, a, b, d, flags)
      call LEGACY(execute_split_dft_r2c)(plan, a, b, d)
    case (6)
      call LEGACY(plan_guru_split_dft_c2r)(DIMENSIONS, a, c, b, flags)
      call LEGACY(execute_split_dft_c2r)(plan, a, c, b)
    end select
    call finish('guru')
  end subroutine

  ! The interface of fftw3.f03, which calls the C functions.
  subroutine modern()
    type(c_ptr) :: made

    made = MODERN(plan_guru_dft_r2c)(2, [MODERN(iodim)(5, 1, 4), MODERN(iodim)(6, 5, 1)], &
                                     1, [MODERN(iodim)(3, 30, 20)], a, y, flags)
    call MODERN(execute_dft_r2c)(made, a, y)
    call MODERN(destroy_plan)(made)
    call report('modern')
  end subroutine

  subroutine threads_and_wisdom()
    integer :: succeeded, threads, length, position
    real(c_double) :: adds, multiplies, fused

    call LEGACY(plan_dft_1d)(plan, 60, x, y, FFTW_FORWARD, flags)
    call LEGACY(flops)(plan, adds, multiplies, fused)
    if (adds + multiplies + fused <= 0) error stop 'no operations are counted'
    call run('flops')

    call LEGACY(cleanup)()
    call LEGACY(init_threads)(succeeded)
    call LEGACY(plan_with_nthreads)(2)
    call LEGACY(planner_nthreads)(threads)
    if (succeeded == 0 .or. threads /= 2) error stop 'the threads are not as asked'
    call LEGACY(plan_dft_1d)(plan, 8, x, y, FFTW_FORWARD, flags)
    call run('threads')

    text = ''
    length = 0
    position = 0
    call LEGACY(export_wisdom)(write_character, length)
    call LEGACY(forget_wisdom)()
    call LEGACY(import_wisdom)(succeeded, read_character, position)
    if (text(:6) /= '(fftw-' .or. succeeded == 0) error stop 'the wisdom did not come back'
    call LEGACY(cleanup_threads)()
  end subroutine

end program
