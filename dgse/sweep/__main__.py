from dgse.cli.sweep import command

if __name__ == "__main__":
    command(prog_name="python -m dgse.sweep")
