from dominoes_rl.cli import main

if __name__ == "__main__":
    main(prog_name="dominoes-rl")
