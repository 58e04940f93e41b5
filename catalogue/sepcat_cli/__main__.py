from sepcat_cli.main import main

main()
