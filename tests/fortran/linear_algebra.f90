! The generic procedures around a Cholesky factor.
program linear_algebra
  use checks
  implicit none
  complex(dp) :: l(4, 4, 3), a(4, 4, 3), identity(4, 4)
  integer :: i, k

  call start_checks()
  identity = 0
  do i = 1, 4
    identity(i, i) = 1
  end do
  do k = 1, 3
    l(:, :, k) = random(4, 4)
    do i = 1, 4
      l(:i - 1, i, k) = 0
      l(i, i, k) = 1 + k
    end do
    a(:, :, k) = matmul(l(:, :, k), adjoint(l(:, :, k)))
  end do
  call check_products()
  call check_triangular_solves()
  call check_densities()
  call check_inverses()
  call check_single_precision()
  call finish_checks()

contains

  function adjoint(matrix)
    complex(dp), intent(in) :: matrix(:, :)
    complex(dp) :: adjoint(size(matrix, 2), size(matrix, 1))

    adjoint = conjg(transpose(matrix))
  end function

  subroutine check_products()
    complex(dp) :: c(4, 4, 3), shared(2, 4), wide(2, 4, 3)

    call sheaf_gemm(handle, l, l, c, op_b=SHEAF_OP_CONJ_TRANSPOSE, triangle_c=SHEAF_UPPER, both_triangles=.true.)
    call expect(all(abs(c - a) < 1e-12_dp), 'a Gram matrix')
    shared = random(2, 4)
    wide = 1
    call sheaf_gemm(handle, shared, a, wide, alpha=(0.0_dp, 2.0_dp), beta=(3.0_dp, 0.0_dp), info=[0, 1, 0])
    call expect(near(wide(:, :, 3), (0, 2)*matmul(shared, a(:, :, 3)) + 3), 'one matrix times a batch')
    call expect(all(abs(wide(:, :, 2) - 1) <= 0), 'a failed item is skipped')
    call sheaf_gemm(handle, a(:, :, 1), identity, c(:, :, 1), triangle_a=SHEAF_LOWER)
    call expect(abs(c(1, 2, 1)) <= 0 .and. near(c(4:, :, 1), a(4:, :, 1)), 'a triangular a')

    call sheaf_gemm(handle, a, l(:, :, :2), c, stat=stat, errmsg=message)
    call expect_refusal('b has shape [4, 4, 2]')
    call sheaf_gemm(handle, a, shared, c, stat=stat, errmsg=message)
    call expect_refusal('b.rows and cols give 2 x 4')
    call sheaf_gemm(handle, a, l, c, info=[0], stat=stat, errmsg=message)
    call expect_refusal('info must have an entry for each matrix of c')
  end subroutine

  subroutine check_triangular_solves()
    complex(dp) :: b(4, 4, 3), x(4, 3), row(4)

    b = a
    call sheaf_trsm(handle, l, b, side=SHEAF_RIGHT, op=SHEAF_OP_CONJ_TRANSPOSE)
    call expect(all(abs(b - l) < 1e-12_dp), 'a solve from the right')
    x = a(:, 2, :)
    call sheaf_trsm(handle, l, x, info=[0, 0, 0])
    call expect(near(x, conjg(l(2, :, :))), 'a vector for each matrix')
    b = a
    call sheaf_trsm(handle, l(:, :, 1), b, info=[0, 0, 0])
    call expect(near(matmul(l(:, :, 1), b(:, :, 3)), a(:, :, 3)), 'one triangle for a batch')
    row = l(3, :, 1)
    call sheaf_trsm(handle, l(:, :, 1), row, side=SHEAF_RIGHT)
    call expect(all(abs(row - identity(3, :)) < 1e-12_dp), 'a row from the right')

    call sheaf_trsm(handle, l, b(:3, :, :), stat=stat, errmsg=message)
    call expect_refusal('b has shape [3, 4, 3]')
  end subroutine

  subroutine check_densities()
    complex(dp) :: points(4, 2, 1), means(4, 3), work(4, 4, 3)
    real(dp) :: log_determinants(3), forms(2, 3)
    integer(c_int32_t) :: info(3)

    ! The first point is l(:, :, 2)*[3, 0, 0, 0] away from the second mean.
    means = random(4, 3)
    points(:, 1, 1) = means(:, 2) + 3*l(:, 1, 2)
    points(:, 2, 1) = means(:, 2)
    call sheaf_posdef(handle, a, points, mean=means, log_determinant=log_determinants, quadratic_form=forms, &
                      keep_matrix=.true.)
    call expect(all(abs(log_determinants - 8*log([2.0_dp, 3.0_dp, 4.0_dp])) < 1e-12_dp), 'log-determinants')
    call expect(all(abs(forms(:, 2) - [9, 0]) < 1e-12_dp), 'quadratic forms of shared points')
    call sheaf_posdef(handle, l, l(:, 2, :), quadratic_form=forms(1, :), factored=.true.)
    call expect(all(abs(forms(1, :) - 1) < 1e-12_dp), 'one quadratic form for each factor')

    work = a - 5*spread(identity, 3, 3)
    call sheaf_posdef(handle, work, shift=[5.0_dp, -99.0_dp, 5.0_dp], info=info)
    call expect(all(info == [0, 1, 0]) .and. near(work(4:, :, 3), l(4:, :, 3)), 'a shift for each matrix')
    call sheaf_posdef(handle, a, shift=-5.0_dp, keep_matrix=.true., stat=stat, errmsg=message)
    call expect(stat == SHEAF_NOT_POSITIVE_DEFINITE .and. index(message, 'a(:, :, 1)') == 1, 'one shift / '//message)

    call sheaf_posdef(handle, work, log_determinant=log_determinants(:2), stat=stat, errmsg=message)
    call expect_refusal('log_determinant has shape [2]')
    call sheaf_posdef(handle, work, quadratic_form=forms, stat=stat, errmsg=message)
    call expect_refusal('b is not')
  end subroutine

  subroutine check_inverses()
    complex(dp) :: inverse(4, 4, 3), in_place(4, 4, 3)

    call sheaf_posdef(handle, a, inverse=inverse, triangle=SHEAF_UPPER, keep_matrix=.true., both_triangles=.true.)
    call expect(near(matmul(a(:, :, 2), inverse(:, :, 2)), identity), 'an inverse')
    in_place = l
    call sheaf_potri(handle, in_place, both_triangles=.true.)
    call expect(all(abs(in_place - inverse) < 1e-12_dp), 'sheaf_potri')
  end subroutine

  subroutine check_single_precision()
    real :: square(2, 2), x(2), log_determinant
    type(sheaf_plan_cache) :: plan

    do k = 1, 2
      square = reshape([4, 2, 2, 2], [2, 2])
      x = [8, 6]
      call sheaf_posdef(handle, square, x, log_determinant=log_determinant, plan=plan)
      call expect(all(abs(x - [1, 2]) < 1e-6) .and. abs(log_determinant - log(4.0)) < 1e-6, 'one real system')
    end do
  end subroutine

end program
