! Cosine transforms, convolutions and short-time FFTs against direct sums.
program spectral
  use, intrinsic :: iso_c_binding
  use sheaf
  use checks
  implicit none

  real(dp), parameter :: pi = acos(-1.0_dp)

  call start_checks()
  call test_dct()
  call test_convolution()
  call test_kernel_spectrum()
  call test_stft()
  call test_refusals()
  call expect(sheaf_fast_length(SHEAF_FFT_FORWARD, 1021_c_int64_t) == 1024, 'a fast length')
  call finish_checks()

contains

  logical function near_real(found, expected)
    real(dp), intent(in) :: found(:, :), expected(:, :)

    near_real = all(abs(found - expected) < 1e-12_dp)
  end function

  function dct2(n) result(matrix)
    integer, intent(in) :: n
    real(dp) :: matrix(n, n)
    integer :: j, k

    matrix = reshape([((2*cos(pi*(j + 0.5_dp)*k/n), k=0, n - 1), j=0, n - 1)], [n, n])
  end function

  function dst1(n) result(matrix)
    integer, intent(in) :: n
    real(dp) :: matrix(n, n)
    integer :: j, k

    matrix = reshape([((2*sin(pi*j*k/(n + 1)), k=1, n), j=1, n)], [n, n])
  end function

  function full_convolution(x, kernel) result(full)
    complex(dp), intent(in) :: x(:, :), kernel(:, :)
    complex(dp) :: full(size(x, 1) + size(kernel, 1) - 1, size(x, 2) + size(kernel, 2) - 1)
    integer :: i, j

    full = 0
    do j = 1, size(kernel, 2)
      do i = 1, size(kernel, 1)
        associate (reached => full(i:i + size(x, 1) - 1, j:j + size(x, 2) - 1))
          reached = reached + kernel(i, j)*x
        end associate
      end do
    end do
  end function

  subroutine test_dct()
    type(sheaf_plan_cache) :: plan
    real(dp) :: x(6, 5), y(6, 5), padded(8, 5), longer(8, 5)
    real(c_float) :: single(6, 5)

    call random_number(x)
    call sheaf_dct(handle, x, y, SHEAF_DCT_II, plan=plan)
    call expect(near_real(y, matmul(matmul(dct2(6), x), transpose(dct2(5)))), 'one kind for every axis')
    call sheaf_dct(handle, y, SHEAF_DCT_III, scaling=SHEAF_SCALE_BY_SIZE, plan=plan)
    call expect(near_real(y, x), 'the inverse, in place')
    call sheaf_dct(handle, x(6:1:-1, :), y, [SHEAF_DST_I, SHEAF_DCT_II], axes=[2, 1], plan=plan)
    call expect(near_real(y, matmul(matmul(dct2(6), x(6:1:-1, :)), dst1(5))), 'a kind for each axis, on a section')
    call sheaf_dct(handle, x, y, SHEAF_DCT_II, scaling=SHEAF_SCALE_BY_SQRT_SIZE, orthogonalize=.true.)
    call expect(abs(norm2(y) - norm2(x)) < 1e-12_dp, 'an orthogonal transform keeps the norm')
    padded = 0
    padded(:6, :) = x
    call sheaf_dct(handle, x, longer, SHEAF_DCT_II, lengths=8, scale=0.5_dp)
    call expect(near_real(longer, matmul(dct2(8), padded)/2), 'padded and scaled')
    single = real(x, c_float)
    call sheaf_dct(handle, single, SHEAF_DCT_II, axes=1)
    call expect(all(abs(single - matmul(dct2(6), x)) < 1e-5), 'single precision')
  end subroutine

  subroutine test_convolution()
    type(sheaf_plan_cache) :: plan
    complex(dp) :: x(7, 5), kernel(3, 2), full(9, 6), same(7, 5), lines(9, 5)
    real(dp) :: valid(5, 4), bank(9, 2)
    integer :: filter

    x = random(7, 5)
    kernel = random(3, 2)
    call sheaf_convolve(handle, x, kernel, full, plan=plan)
    call expect(near(full, full_convolution(x, kernel)), 'along every axis of the kernel, and full by default')
    call sheaf_convolve(handle, x, kernel, same, SHEAF_CONVOLVE_SAME, plan=plan)
    call expect(near(same, full(2:8, :5)), 'the same shape')
    call sheaf_convolve(handle, x, kernel, full, correlate=.true., plan=plan)
    call expect(near(full, full_convolution(x, conjg(kernel(3:1:-1, 2:1:-1)))), 'a correlation')
    call sheaf_convolve(handle, x, kernel(:, 2), lines)
    call expect(near(lines, full_convolution(x, kernel(:, 2:2))), 'the dimensions that the kernel lacks are the batch')

    x = real(x)
    kernel = real(kernel)
    full = full_convolution(x, kernel)
    call sheaf_convolve(handle, real(x), real(kernel), valid, SHEAF_CONVOLVE_VALID)
    call expect(near_real(valid, real(full(3:7, 2:5))), 'the valid part, of real arrays')
    call sheaf_convolve(handle, real(x(:, :1)), real(kernel), bank, axes=1)
    do filter = 1, 2
      call expect(near_real(bank(:, filter:filter), real(full_convolution(x(:, :1), kernel(:, filter:filter)))), &
                  'one signal through a bank of filters')
    end do
  end subroutine

  subroutine test_kernel_spectrum()
    real(dp) :: x(7, 4), kernel(7, 4), y(7, 4), full(9, 4)
    complex(dp) :: spectrum(7, 4), short(3), z(7, 4), product(7, 4)

    call random_number(x)
    call random_number(kernel)
    spectrum = matmul(matmul(dft(7), kernel), dft(4))
    product = matmul(matmul(conjg(dft(7)), spectrum*matmul(matmul(dft(7), x), dft(4))), conjg(dft(4)))/28
    call sheaf_convolve_spectrum(handle, x, spectrum(:4, :), y)
    call expect(near_real(y, real(product)), 'a half spectrum, halved along the first axis, and circular by default')
    call sheaf_convolve_spectrum(handle, cmplx(x, kind=dp), spectrum, z)
    call expect(near(z, product), 'a whole spectrum')
    short = matmul(dft(3), kernel(:3, 1))
    call sheaf_convolve_spectrum(handle, x, short(:2), full, SHEAF_CONVOLVE_FULL, lengths=3)
    call expect(near_real(full, real(full_convolution(cmplx(x, kind=dp), cmplx(kernel(:3, :1), kind=dp)))), &
                'the spectrum of a short kernel')
  end subroutine

  subroutine test_stft()
    real(dp) :: x(20, 2), back(20, 2), weights(12), frame(8), power(5, 8, 2)
    complex(dp) :: spectra(5, 8, 2), expected(8, 8), centred(4, 11)
    integer :: f

    call random_number(x)
    call random_number(weights)
    weights = weights + 0.5_dp
    associate (window => weights(::2))
      call sheaf_stft(handle, x, window, 2, spectra, fft_length=8)
      do f = 1, 8
        frame = [window*x(2*f - 1:2*f + 4, 2), 0.0_dp, 0.0_dp]
        expected(:, f) = matmul(dft(8), frame)
      end do
      call expect(near(spectra(:, :, 2), expected(:5, :)), 'frames of a batch, under a window that is a section')
      call sheaf_stft(handle, x, window, 2, power, fft_length=8)
      call expect(near_real(power(:, :, 2), abs(expected(:5, :))**2), 'a real result holds the squared magnitudes')
      call sheaf_istft(handle, spectra, window, 2, back, fft_length=8)
      call expect(near_real(back, x), 'the inverse')

      call sheaf_stft(handle, x(:, 1), window, 2, centred, center=.true.)
      expected(:6, 1) = matmul(dft(6), window*x([4, 3, 2, 1, 2, 3], 1))
      call expect(near(centred(:, :1), expected(:4, :1)), 'centred frames reflect the ends')
      call sheaf_istft(handle, centred, window, 2, back(:, 2), center=.true.)
      call expect(near_real(back(:, 2:), x(:, :1)), 'the inverse of centred frames')
    end associate
  end subroutine

  subroutine test_refusals()
    real(dp) :: x(6, 4), y(6, 4), window(8)
    complex(dp) :: spectra(3, 2, 4)

    x = 1
    y = 2
    window = 1
    spectra = 3
    call sheaf_dct(handle, x(:, :1), y(:, :1), SHEAF_DCT_I, stat=stat, errmsg=message)
    call expect_refusal('size(x, 2) is 1, but a DCT-I needs at least 2 points')
    call sheaf_dct(handle, x, y, [SHEAF_DCT_I, SHEAF_LOWER], stat=stat, errmsg=message)
    call expect_refusal('kinds(2) is SHEAF_LOWER')
    call sheaf_dct(handle, x, y, [SHEAF_DCT_I, SHEAF_DCT_I], axes=1, stat=stat, errmsg=message)
    call expect_refusal('kinds must be one kind')
    call sheaf_convolve(handle, x, x(:2, :2), y, stat=stat, errmsg=message)
    call expect_refusal('y has shape [6, 4], but the result has shape [7, 5]')
    call sheaf_convolve(handle, x, x(:2, :3), y, SHEAF_CONVOLVE_SAME, axes=1, stat=stat, errmsg=message)
    call expect_refusal('size(kernel, 2) is 3 and size(x, 2) is 4, which do not broadcast')
    call sheaf_convolve(handle, x(:, 1), x, y(:, 1), stat=stat, errmsg=message)
    call expect_refusal('kernel has shape [6, 4]')
    call sheaf_convolve_spectrum(handle, x, spectra(:, 1, 1), y, stat=stat, errmsg=message)
    call expect_refusal('spectrum has shape [3], but a kernel of [6] samples has [4] bins')
    call sheaf_stft(handle, x, window(:4), 0, spectra, stat=stat, errmsg=message)
    call expect_refusal('hop is 0')
    call sheaf_stft(handle, x, window, 2, spectra, stat=stat, errmsg=message)
    call expect_refusal('size(x, 1) is 6, but that is too short for one frame: size(window) is 8')
    call sheaf_istft(handle, spectra, window(:4), 1, y, stat=stat, errmsg=message)
    call expect_refusal('spectra has shape [3, 2, 4], but the transform of x has shape [3, 3, 4]')
    call expect(all(abs(y - 2) <= 0) .and. all(abs(spectra - 3) <= 0), 'refusals change nothing')
  end subroutine

end program
