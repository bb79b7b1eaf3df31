# Refits the mixed models of deadpan {{ version }} with lme4 or ordinal, and sets the two results side by side.
{% if banner %}
# {{ banner }}
{% endif %}
# Run it with `Rscript analysis.R`, or source it with this folder as the working directory.
# Where a rate is 0 or 1, deadpan's weak prior keeps estimates finite; R has none, and the two differ.
# Each table in models/ holds the analysed rows of trials.csv, coded as the model uses them.
library(lme4)

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
if (length(script) == 1) setwd(dirname(gsub("~+~", " ", script, fixed = TRUE)))

read_model <- function(name, factors) {
  data <- read.csv(file.path("models", paste0(name, ".csv")),
                   colClasses = "character", na.strings = "", encoding = "UTF-8")
  for (column in names(data)) {
    # An apostrophe keeps spreadsheets from running a name as a formula.
    cells <- sub("^'([=+@-])", "\\1", data[[column]])
    levels <- factors[[column]]
    data[[column]] <- if (is.null(levels)) as.numeric(cells) else factor(cells, union(levels, cells))
  }
  data
}

fit_binomial <- function(formula, data, link, mixed) {
  if (mixed) {
    fit <- glmer(formula, data, binomial(link), control = glmerControl("bobyqa", tolPwrss = 1e-12))
    return(list(fit = fit, found = fixef(fit)))
  }
  fit <- glm(formula, binomial(link), data)
  list(fit = fit, found = na.omit(coef(fit)))
}

# Ratings need the package ordinal. It gives thresholds where deadpan gives widths and an intercept.
fit_ratings <- function(formula, data, mixed) {
  data$rating <- factor(data$rating)
  # clmm does not read ||.
  spelt <- gsub("\\(1 \\+ signal \\|\\| ([^)]+)\\)", "(1 | \\1) + (0 + signal | \\1)", deparse1(formula))
  fit <- (if (mixed) ordinal::clmm else ordinal::clm)(as.formula(spelt), data = data, link = "probit")
  list(fit = fit, found = c(log(diff(fit$alpha)), -fit$alpha[1], fit$beta))
}

refit <- function(name, formula, link, factors, terms, estimates, loglik) {
  data <- read_model(name, factors)
  mixed <- "|" %in% all.names(formula) || "||" %in% all.names(formula)
  ratings <- link == "cumulative probit"
  result <- if (ratings) fit_ratings(formula, data, mixed) else fit_binomial(formula, data, link, mixed)
  fit <- result$fit
  cat("\n==", name, "==\n")
  print(summary(fit), correlation = FALSE)
  both <- data.frame(model = name, term = c(terms, "logLik"),
                     deadpan = c(estimates, loglik), R = c(unname(result$found), logLik(fit)))
  print(both[-1], row.names = FALSE)
  list(fit = fit, both = both)
}

models <- list()
{% for model in models %}

models[[{{ model.name }}]] <- refit(
  {{ model.name }},
  {{ model.formula }},
  link = "{{ model.link }}",
  factors = list({{ model.factors }}),
  terms = {{ model.terms }},
  estimates = {{ model.estimates }},
  loglik = {{ model.loglik }}
)
{% endfor %}

comparison <- do.call(rbind, lapply(models, function(model) model$both))
cat("\nLargest difference between deadpan and R:", max(abs(comparison$deadpan - comparison$R), na.rm = TRUE), "\n")
