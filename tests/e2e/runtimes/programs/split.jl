# Spends 60%, 30% and 10% of its work in three functions, sleeps, and exits with 3.
function used()
    time = Ref((0, 0))
    ccall(:clock_gettime, Cint, (Cint, Ref{Tuple{Int,Int}}), 3, time)
    time[][1] + time[][2] / 1e9
end

@inline function spin(seconds)
    total, until = 0.0, used() + seconds
    while used() < until
        for i in 1:500000
            total = total * 0.999 + 1 / i
        end
    end
    total
end

@noinline sixty(seconds) = spin(seconds)
@noinline thirty!(seconds) = spin(seconds)
@noinline ten(; seconds) = spin(seconds)
@noinline rest() = ccall(:usleep, Cint, (Cuint,), 300000)

function main()
    total = sixty(0.9) + thirty!(0.45) + ten(seconds=0.15)
    rest()
    println(total > 0 ? "done" : "wrong")
end

main()
exit(3)
