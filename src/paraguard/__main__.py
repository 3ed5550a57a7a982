import sys

from paraguard.cli import main

sys.exit(main())
