#!/usr/bin/env python
from ccbridge.cli import main

if __name__ == "__main__":
    main()
