from dgse.cli.process import run
from dgse.cli.sweep import command

if __name__ == "__main__":
    run(command, "python -m dgse.sweep")
