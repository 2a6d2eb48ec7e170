! uneven SECONDS MIB: rank r holds (r + 1) MIB, and works for SECONDS of CPU time, or four times that
! if it is rank 2. The others poll for it meanwhile. Each rank prints what it used.
module ocean
  implicit none
contains
  subroutine advect(field, seconds)
    real(8), volatile, intent(inout) :: field(:)
    real(8), intent(in) :: seconds
    real(8) :: began, now
    integer :: i
    call cpu_time(began)
    now = began
    do while (now - began < seconds)
      do i = 1, 1000000
        field(1) = field(1) * 0.5d0 + 1
      end do
      call cpu_time(now)
    end do
  end subroutine
end module

program uneven
  use mpi
  use ocean
  implicit none
  real(8), allocatable :: field(:)
  real(8) :: seconds, used
  integer :: rank, total, status, unit, mib
  character(80) :: text
  call mpi_init(status)
  call mpi_comm_rank(mpi_comm_world, rank, status)
  call get_command_argument(1, text)
  read (text, *) seconds
  call get_command_argument(2, text)
  read (text, *) mib
  allocate (field(mib * (rank + 1) * 131072))
  field = rank
  call advect(field, merge(4, 1, rank == 2) * seconds)
  call mpi_allreduce(rank, total, 1, mpi_integer, mpi_sum, mpi_comm_world, status)
  open (newunit=unit, file='/proc/self/smaps_rollup', action='read')
  do while (text(1:4) /= 'Pss:')
    read (unit, '(a)') text
  end do
  call mpi_barrier(mpi_comm_world, status)
  deallocate (field)
  call mpi_finalize(status)
  call cpu_time(used)
  print '(i0, 1x, i0, 1x, f0.4, 1x, a)', rank, total, used, trim(adjustl(text(5:)))
end program
