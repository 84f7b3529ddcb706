from cardiostat.cli import main

main()
