# Refits the mixed models of deadpan {{ version }} with lme4, and sets the two results side by side.
{% if banner %}
# {{ banner }}
{% endif %}
# Run it with `Rscript analysis.R`, or source it with this folder as the working directory.
# Where a rate is 0 or 1, deadpan's weak prior keeps estimates finite; lme4 has none, and the two differ.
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

refit <- function(name, formula, link, factors, terms, estimates, loglik) {
  data <- read_model(name, factors)
  mixed <- "|" %in% all.names(formula) || "||" %in% all.names(formula)
  fit <- if (mixed) {
    glmer(formula, data, binomial(link), control = glmerControl("bobyqa", tolPwrss = 1e-12))
  } else {
    glm(formula, binomial(link), data)
  }
  cat("\n==", name, "==\n")
  print(summary(fit), correlation = FALSE)
  found <- unname(if (mixed) fixef(fit) else na.omit(coef(fit)))
  both <- data.frame(model = name, term = c(terms, "logLik"),
                     deadpan = c(estimates, loglik), lme4 = c(found, logLik(fit)))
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
cat("\nLargest difference between deadpan and lme4:", max(abs(comparison$deadpan - comparison$lme4), na.rm = TRUE), "\n")
