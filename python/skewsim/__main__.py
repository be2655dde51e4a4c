"""`python -m skewsim` is the command, for an installation whose scripts are not on the PATH."""

import os
import sys

from skewsim import executable

if __name__ == "__main__":
    os.execv(executable(), ["skewsim", *sys.argv[1:]])
