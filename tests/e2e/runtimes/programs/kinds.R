# Calls spin in each way that R has.
spin <- function(seconds = 0.1) {
    end <- sum(proc.time()[1:2]) + seconds
    while (sum(proc.time()[1:2]) < end) for (i in 1:20000) sqrt(i)
}
spin <- compiler::cmpfun(spin)

area <- function(shape) UseMethod("area")
area.circle <- function(shape) spin()
area(structure(1, class = "circle"))

setClass("Box", representation(side = "numeric"))
setGeneric("volume", function(shape, ...) standardGeneric("volume"))
setMethod("volume", "Box", function(shape, scale = 1, ...) spin())
volume(new("Box", side = 1))

enclosing <- function() {
    nested <- function(x) spin()
    Map(nested, 1)
    mapply(function(row, column) spin(), 1, 2)
}
enclosing()

model <- list(fit = function() spin())
model$fit()

descend <- compiler::cmpfun(function(depth) if (depth > 0) descend(depth - 1) else spin())
shallow <- function() descend(50)
shallow()
descend(450)

objective <- function(x) spin(0.005)
optimise(function(x) { objective(x); abs(x) }, c(-1, 2), tol = 1e-9)

worker <- function(x) spin()
parallel::mclapply(1:2, worker, mc.cores = 2)

end <- sum(proc.time()[1:2]) + 0.2
while (sum(proc.time()[1:2]) < end) lapply(rep(list(c(2, 1, 3)), 200), stats::median)

nap <- function() Sys.sleep(0.5)
nap()
