from deadpan.cli.main import main

main()
