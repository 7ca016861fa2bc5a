from dale.cli.main import main

main()
