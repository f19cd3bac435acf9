from flowmill_app.cli import main

main()
