used <- function() sum(proc.time()[1:2])
inner <- function(seconds) {
    end <- used() + seconds
    while (used() < end) {
        for (i in 1:100000) sqrt(i) # a comment
    }
}
outer <- function() {
    inner(0.3)
    inner(0.1)
}
if (Sys.getenv("R_ENABLE_JIT") != "0") outer <- compiler::cmpfun(outer)
outer()
