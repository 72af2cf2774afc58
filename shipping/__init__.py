"""Fills dist/ for `./dev package`. Start reading at __main__."""
