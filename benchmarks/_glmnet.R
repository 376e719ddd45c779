# Time glmnet's multinomial path on the files in a folder, and leave its coefficients there.
suppressMessages(library(glmnet))
setwd(commandArgs(trailingOnly = TRUE)[1])
doubles <- function(name) readBin(name, "double", file.size(name) / 8)

labels <- factor(doubles("labels"))
features <- matrix(doubles("features"), nrow = length(labels), byrow = TRUE)
penalties <- doubles("penalties")
glmnet.control(fdev = 0, devmax = 1)  # finish the path
seconds <- system.time(
  fit <- glmnet(features, labels, family = "multinomial", alpha = 0.99, lambda = penalties, standardize = FALSE)
)[["elapsed"]]

# classes x steps x (bias + features)
writeBin(unlist(lapply(coef(fit), function(class) as.vector(as.matrix(class))), use.names = FALSE), "coefficients")
cat(seconds)
