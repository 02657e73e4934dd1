! The plan that a user keeps from one call to the next.
module sheaf_plan_caches
  use, intrinsic :: iso_c_binding
  use sheaf_c
  use sheaf_errors
  implicit none
  private
  public :: max_key_length, sheaf_plan_cache, plan_for, keep

  ! A key is everything that a plan depends on, as a list of integers.
  integer, parameter :: max_key_length = 256

  ! See tickets.c.
  type, bind(c) :: ticket
    type(c_ptr) :: issuer
    integer(c_int64_t) :: number
  end type

  ! Assignment, source= and firstprivate copy this to another address, and such a copy does not own the plan. A copy of
  ! a copy can come to lie where the owner once lay; its ticket has then been returned.
  type :: kept_plan
    type(c_ptr) :: plan, owner_address
    type(ticket) :: lifetime
    integer :: key_length
    integer(c_int64_t) :: key(max_key_length)
  contains
    final :: release
  end type

  ! The type has no defined assignment and no finalizer of its own, since GNU Fortran 12 mishandles both in the types
  ! that contain it. It does finalize an allocatable component.
  type :: sheaf_plan_cache
    private
    type(kept_plan), allocatable :: kept
  contains
    procedure :: clear, describe
  end type

  interface
    subroutine take_ticket(taken) bind(c, name='sheaf_fortran_take_ticket')
      import
      type(ticket), intent(out) :: taken
    end subroutine

    integer(c_int32_t) function ticket_is_valid(held) bind(c, name='sheaf_fortran_ticket_is_valid')
      import
      type(ticket), intent(in) :: held
    end function

    subroutine return_ticket(held) bind(c, name='sheaf_fortran_return_ticket')
      import
      type(ticket), intent(in) :: held
    end subroutine
  end interface

contains

  logical function owns_plan(kept)
    type(kept_plan), intent(in), target :: kept

    owns_plan = c_associated(kept%owner_address, c_loc(kept%plan))
    if (owns_plan) owns_plan = ticket_is_valid(kept%lifetime) /= 0
  end function

  ! The cache's plan if it was made for this key, and otherwise null.
  type(c_ptr) function plan_for(cache, key)
    type(sheaf_plan_cache), intent(in) :: cache
    integer(c_int64_t), intent(in), contiguous :: key(:)

    plan_for = c_null_ptr
    if (.not. allocated(cache%kept)) return
    if (.not. owns_plan(cache%kept) .or. cache%kept%key_length /= size(key)) return
    if (all(cache%kept%key(:size(key)) == key)) plan_for = cache%kept%plan
  end function

  ! Hands a new plan to the cache. Without the memory to keep it, the next call plans again.
  subroutine keep(cache, key, plan)
    type(sheaf_plan_cache), intent(inout), target :: cache
    integer(c_int64_t), intent(in) :: key(:)
    type(c_ptr), intent(in) :: plan
    integer :: failed

    call cache%clear()
    allocate (cache%kept, stat=failed)
    if (failed == 0) then
      cache%kept%plan = plan
      cache%kept%owner_address = c_loc(cache%kept%plan)
      cache%kept%key_length = size(key)
      cache%kept%key(:size(key)) = key
      call take_ticket(cache%kept%lifetime)
      if (owns_plan(cache%kept)) return
    end if
    call sheaf_plan_destroy(plan)
  end subroutine

  subroutine clear(cache)
    class(sheaf_plan_cache), intent(inout) :: cache

    if (allocated(cache%kept)) deallocate (cache%kept)
  end subroutine

  ! Which implementations the kept plan runs.
  function describe(cache)
    class(sheaf_plan_cache), intent(in) :: cache
    character(:), allocatable :: describe

    describe = ''
    if (.not. allocated(cache%kept)) return
    if (owns_plan(cache%kept)) describe = sheaf_string(sheaf_plan_describe(cache%kept%plan))
  end function

  subroutine release(kept)
    type(kept_plan), intent(inout) :: kept

    if (.not. owns_plan(kept)) return
    call return_ticket(kept%lifetime)
    call sheaf_plan_destroy(kept%plan)
  end subroutine

end module
