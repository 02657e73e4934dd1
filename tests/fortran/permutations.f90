! sheaf_permute against Fortran's own reshape.
program permutations
  use sheaf
  use checks
  implicit none
  real(dp) :: a(2, 3, 4, 5), b(4, 2, 5, 3), before(2, 3, 4, 5)
  type(sheaf_plan_cache) :: plan
  integer :: i

  call start_checks()
  a = reshape([(i, i=1, size(a))], shape(a))
  call sheaf_permute(handle, a, b, axes=[3, 1, 4, 2], alpha=2.0_dp, plan=plan)
  call expect(all(b == 2*reshape(a, shape(b), order=[2, 4, 1, 3])), 'dimension i of b is dimension axes(i) of a')

  before = a
  call sheaf_permute(handle, a(:, :, :, 5:1:-1), a, plan=plan)
  call expect(all(a == before(:, :, :, 5:1:-1)), 'a reversed section onto its own array')

  call sheaf_permute(handle, a, b, stat=stat, errmsg=message)
  call expect_refusal('b has shape')
  call sheaf_permute(handle, a, b, axes=[3, 1], stat=stat, errmsg=message)
  call expect_refusal('an entry for each dimension')
  call sheaf_permute(handle, a, b, axes=[3, 1, 1, 2], stat=stat, errmsg=message)
  call expect_refusal('different dimensions')
  call finish_checks()
end program
