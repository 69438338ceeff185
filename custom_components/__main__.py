"""``python -m custom_components`` is ``cardiac-mr``."""

from custom_components.cli.main import main

if __name__ == "__main__":
    main()
