! The generic procedures against Fortran's own arithmetic. With an argument, fails without stat.
program generics
  use, intrinsic :: iso_c_binding
  use sheaf
  use checks
  implicit none

  call start_checks()
  if (command_argument_count() > 0) call sheaf_check(sheaf_handle_set_threads(handle, -7))
  call test_complex_ffts()
  call test_real_ffts()
  call test_copy_and_add()
  call test_cholesky()
  call test_refusals()
  call test_lists()
  call test_messages()
  call test_c_calls()
  call finish_checks()

contains

  subroutine test_complex_ffts()
    type :: particle
      real(dp) :: mass
      complex(dp) :: wave
    end type
    type(particle) :: particles(5, 6)
    complex(dp) :: x(5, 6), y(5, 6), wide(10, 13), before(10, 13)
    complex(c_float) :: single(5, 6)

    x = random(5, 6)
    call sheaf_fft(handle, x, y)
    call expect(near(y, matmul(matmul(dft(5), x), dft(6))), 'every axis by default')
    call sheaf_ifft(handle, y, scaling=SHEAF_SCALE_BY_SIZE)
    call expect(near(y, x), 'the inverse, in place')
    call sheaf_ifft(handle, x, y, axes=[2], scale=0.5_dp)
    call expect(near(y, matmul(x, conjg(dft(6)))/2), 'axes count from 1')
    single = cmplx(x, kind=c_float)
    call sheaf_fft(handle, single, axes=[1])
    call expect(all(abs(single - matmul(dft(5), x)) < 1e-5), 'single precision')

    wide = random(10, 13)
    before = wide
    call sheaf_fft(handle, x(5:1:-1, :), wide(2::2, 12:2:-2), axes=[1])
    before(2::2, 12:2:-2) = matmul(dft(5), x(5:1:-1, :))
    call expect(near(wide, before), 'sections')
    particles%mass = 7
    particles%wave = x
    ! These elements lie one and a half apart. GNU Fortran passes a copy of them, and Flang the elements themselves.
    call sheaf_fft(handle, particles%wave, axes=[1], stat=stat, errmsg=message)
    y = particles%wave
    if (stat /= SHEAF_OK) then
      call expect_refusal('x has a stride that is no whole number of elements')
      call sheaf_fft(handle, y, axes=[1])
    end if
    call expect(near(y, matmul(dft(5), x)) .and. all(abs(particles%mass - 7) <= 0), 'a component of an array')
  end subroutine

  subroutine test_real_ffts()
    real(dp) :: x(7, 4), back(7, 4), padded(8, 3)
    complex(dp) :: whole(7, 4), half(4, 4), other_half(7, 3), cropped(5, 3), expected(8, 3)

    call random_number(x)
    whole = matmul(matmul(dft(7), x), dft(4))
    call sheaf_rfft(handle, x, half)
    call expect(near(half, whole(:4, :)), 'the first dimension is halved')
    call sheaf_irfft(handle, half, back, scaling=SHEAF_SCALE_BY_SIZE)
    call expect(all(abs(back - x) < 1e-14_dp), 'an odd length comes from the output')
    call sheaf_rfft(handle, x, other_half, axes=[2, 1])
    call expect(near(other_half, whole(:, :3)), 'the first listed axis is halved')

    padded = 0
    padded(:7, :) = x(:, :3)
    expected = matmul(matmul(dft(8), padded), dft(3))
    call sheaf_rfft(handle, x, cropped, lengths=[8, 3])
    call expect(near(cropped, expected(:5, :)), 'lengths pad and crop')
  end subroutine

  subroutine test_copy_and_add()
    complex(dp) :: a(3, 5), b(5, 3), c(5, 3)
    real(c_float) :: batch(4, 6, 5), turned(3, 4, 3)
    integer :: k

    a = random(3, 5)
    call sheaf_copy(handle, a, b, op=SHEAF_OP_CONJ_TRANSPOSE, alpha=(0.0_dp, 2.0_dp))
    call expect(near(b, (0, 2)*conjg(transpose(a))), 'a scaled adjoint')
    call sheaf_add(handle, a, b, c, op_a=SHEAF_OP_TRANSPOSE, beta=(-3.0_dp, 0.0_dp))
    call expect(near(c, transpose(a) - 3*b), 'an add')
    call random_number(batch)
    call sheaf_copy(handle, batch(:, ::2, ::2), turned, SHEAF_OP_TRANSPOSE)
    do k = 1, 3
      call expect(all(abs(turned(:, :, k) - transpose(batch(:, ::2, 2*k - 1))) <= 0), 'the last dimension is the batch')
    end do
  end subroutine

  subroutine test_cholesky()
    complex(dp) :: a(4, 4), factor(4, 4), x(4, 2), b(4, 2)
    real(dp) :: pair(2, 2, 2), sides(2, 2)
    integer(c_int32_t) :: info(4)

    factor = random(4, 4) + 2*dft(4)
    a = matmul(factor, conjg(transpose(factor)))
    b = random(4, 2)
    factor = a
    x = b
    call sheaf_potrf(handle, factor, SHEAF_UPPER)
    call sheaf_potrs(handle, factor, x(:, 1), SHEAF_UPPER)
    call sheaf_potrs(handle, factor, x(:, 2:2), SHEAF_UPPER)
    call expect(near(matmul(a, x), b) .and. near(factor(2:, :1), a(2:, :1)), 'factor, then solve')

    pair = reshape([4, 2, 2, 2, 1, 1, 1, 1], shape(pair))
    sides = reshape([6, 4, 7, 8], shape(sides))
    info = -1
    call sheaf_posv(handle, pair, sides, info=info(::2))
    call expect(all(info == [0, -1, 2, -1]) .and. all(abs([sides] - [1, 1, 7, 8]) < 1e-14_dp), 'a batch with a failure')
    pair(:, :, 2) = -1
    call sheaf_potrf(handle, pair(:, :, 2), stat=stat)
    call expect(stat == SHEAF_NOT_POSITIVE_DEFINITE, 'a failure without info')
  end subroutine

  subroutine test_refusals()
    real(dp) :: x(6, 4), square(2, 2, 3)
    complex(dp) :: y(6, 4)
    integer(c_int32_t) :: info(2)

    x = 1
    y = 2
    square = 3
    call sheaf_rfft(handle, x, y, stat=stat, errmsg=message)
    call expect_refusal('y has shape [6, 4], but the result has shape [4, 4]')
    call sheaf_irfft(handle, y, x, stat=stat, errmsg=message)
    call expect_refusal('y has shape [6, 4], but the result has shape [10, 4]')
    call sheaf_fft(handle, y, axes=[0], stat=stat, errmsg=message)
    call expect_refusal('axes is [0]')
    call sheaf_fft(handle, y, axes=[2, 2], stat=stat, errmsg=message)
    call expect_refusal('axes is [2, 2]')
    call sheaf_fft(handle, y, axes=[1, 2], lengths=[6], stat=stat, errmsg=message)
    call expect_refusal('lengths must have')
    call sheaf_fft(handle, y, scaling=5, stat=stat, errmsg=message)
    call expect_refusal('scaling is 5')
    call sheaf_copy(handle, x(:, 1), x(:, 2), stat=stat, errmsg=message)
    call expect_refusal('a has shape [6], but must have 2 or 3 dimensions')
    call sheaf_potrf(handle, x, stat=stat, errmsg=message)
    call expect_refusal('square')
    call sheaf_potrf(handle, square, info=info, stat=stat, errmsg=message)
    call expect_refusal('info must have')
    call expect(all(abs(x - 1) <= 0) .and. all(abs(y - 2) <= 0) .and. all(abs(square - 3) <= 0), 'refusals change nothing')
    message = 'kept'
    call sheaf_fft(handle, y(:, 1:0), axes=[1], stat=stat, errmsg=message)
    call expect(stat == SHEAF_OK .and. message == 'kept', 'an empty batch')
  end subroutine

  subroutine test_lists()
    complex(dp) :: x(3, 4), y(3, 4)
    integer, allocatable :: list(:)

    x = random(3, 4)
    call sheaf_fft(handle, x, y, axes=[integer ::], stat=stat, errmsg=message)
    call expect_refusal('axes must be a list of at least one entry')
    call sheaf_ifft(handle, y, lengths=[integer ::], stat=stat, errmsg=message)
    call expect_refusal('lengths must be a list of at least one entry')
    call sheaf_fft(handle, x, y, axes=reshape([1, 2], [1, 2]), stat=stat, errmsg=message)
    call expect_refusal('axes must be a list')
    allocate (list(0))
    call sheaf_fft(handle, x, y, axes=list, stat=stat, errmsg=message)
    call expect_refusal('axes must be a list of at least one entry')
    deallocate (list)
    call sheaf_fft(handle, x, y, axes=list)
    call expect(near(y, matmul(matmul(dft(3), x), dft(4))), 'an unallocated list is absent')
    call sheaf_fft(handle, x, y, axes=2)
    call expect(near(y, matmul(x, dft(4))), 'one axis as a scalar')
    call pass_on(x, y)
    call expect(near(y, matmul(matmul(dft(3), x), dft(4))), 'an absent list that is passed on')
    list = [1, 7, 2]
    call pass_on(x, y, list(3:1:-2))
    call expect(near(y, matmul(matmul(dft(3), x), dft(4))), 'a section of a list that is passed on')
  end subroutine

  subroutine pass_on(x, y, axes)
    complex(dp), intent(in) :: x(:, :)
    complex(dp), intent(out) :: y(:, :)
    integer, intent(in), optional :: axes(:)

    call sheaf_fft(handle, x, y, axes=axes)
  end subroutine

  subroutine test_messages()
    real(dp) :: a(2, 2, 3), b(3, 3), wide(2, 5, 3)
    complex(dp) :: x(6, 4), y(6, 4)

    a = reshape([1, 0, 0, 1, 1, 0, 0, -1, 1, 0, 0, 1], shape(a))
    call sheaf_potrf(handle, a, stat=stat, errmsg=message)
    call expect(index(message, 'a(:, :, 2) is not positive definite') == 1 .and. index(message, 'order 2') > 0, message)
    a = -1
    call sheaf_potrf(handle, a(:, :, 3), stat=stat, errmsg=message)
    call expect(index(message, 'a is not positive definite') == 1, message)
    call sheaf_potrf(handle, a, triangle=SHEAF_OP_TRANSPOSE, stat=stat, errmsg=message)
    call expect_refusal('triangle is SHEAF_OP_TRANSPOSE')
    b = 0
    call sheaf_posv(handle, a, b, stat=stat, errmsg=message)
    call expect_refusal('b has shape [3, 3], but must hold 3 matrices of 2 x 1 to match a')
    call sheaf_copy(handle, a(:, :, 1), wide, stat=stat, errmsg=message)
    call expect_refusal('b has shape [2, 5, 3], but must hold 1 matrix of 2 x 2 to match a')
    wide = 0
    call sheaf_add(handle, wide(:, :2, :), wide, a, op_b=SHEAF_OP_TRANSPOSE, stat=stat, errmsg=message)
    call expect_refusal('c has shape [2, 2, 3], but must hold 3 matrices of 5 x 2 to match b after op_b')
    x = 0
    call sheaf_fft(handle, x, y, scaling=SHEAF_SCALE_BY_SIZE, scale=0.5_dp, stat=stat, errmsg=message)
    call expect_refusal('scale is 0.5, which needs scaling to be SHEAF_SCALE_CUSTOM')
    call sheaf_fft(handle, x, y, lengths=[6, 0], stat=stat, errmsg=message)
    call expect_refusal('lengths is [6, 0]')
    call sheaf_fft(handle, x(:, 1:0), stat=stat, errmsg=message)
    call expect_refusal('x has shape [6, 0], but a transformed dimension must not be empty')
  end subroutine

  subroutine test_c_calls()
    real(dp), target :: a(2, 3), b(3, 2)
    type(sheaf_copy_desc) :: desc
    type(c_ptr) :: plan

    call random_number(a)
    desc = sheaf_copy_desc(int(c_sizeof(desc)), op=SHEAF_OP_TRANSPOSE, a=sheaf_col_major(SHEAF_F64, 1_c_int64_t, &
                           2_c_int64_t, 3_c_int64_t), b=sheaf_col_major(SHEAF_F64, 1_c_int64_t, 3_c_int64_t, 2_c_int64_t))
    call sheaf_check(sheaf_copy_plan_create(handle, desc, plan))
    call sheaf_check(sheaf_copy_execute(plan, sheaf_scalar(2, 0), c_loc(a), c_loc(b)))
    call sheaf_plan_destroy(plan)
    call expect(all(abs(b - 2*transpose(a)) <= 0), 'a plan through the C calls')
    call expect(sheaf_string(sheaf_status_name(SHEAF_UNSUPPORTED)) == 'SHEAF_UNSUPPORTED', 'a C string')
    call sheaf_check(sheaf_handle_set_isa(handle, 'none'//c_null_char), stat, message)
    call expect_refusal("isa is 'none'")
  end subroutine

end program
