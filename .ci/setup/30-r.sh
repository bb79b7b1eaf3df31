# R with lme4, and what pymer4 needs, from conda-forge. Debian lacks the package 'report'.
r_prefix=/opt/deadpan-r
if [ ! -x "$r_prefix/bin/Rscript" ]; then
  micromamba create -y -q -p "$r_prefix" -c conda-forge r-base=4.5 r-lme4 r-lmertest r-emmeans r-broom \
    r-broom.mixed r-tibble r-report r-parameters r-performance r-insight r-ordinal >/dev/null
fi
ln -sf "$r_prefix/bin/Rscript" /usr/local/bin/Rscript
# rpy2 asks R for its paths when it is built; in ABI mode it compiles nothing.
ln -sf "$r_prefix/bin/R" /usr/local/bin/R
export RPY2_CFFI_MODE=ABI
