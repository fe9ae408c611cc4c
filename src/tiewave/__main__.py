import sys

from tiewave.cli import main

sys.exit(main())
