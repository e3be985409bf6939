from dnamamba_command import main

main()
