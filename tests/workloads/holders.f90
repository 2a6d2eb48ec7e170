! Arrays of known sizes, for --heap. It holds them until standard input is closed.
module ocean
    implicit none
    integer, parameter :: mib = 131072
    real(8) :: temperature(32 * mib), spare(100 * mib)
    real(8), allocatable :: salinity(:)
contains
    subroutine start_ocean()
        allocate(salinity(40 * mib))
        salinity = 35
        temperature = 4
    end subroutine
end module

program holders
    use ocean
    implicit none
    real(8) :: work(16 * mib)
    common /scratch/ work
    integer :: status
    call start_ocean()
    work = 1
    print '(a)', 'holding'
    flush(6)
    read(*, *, iostat=status)
    print *, sum(work) + sum(salinity) + sum(temperature) + spare(1)
end program
