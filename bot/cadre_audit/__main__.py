from cadre_audit.cli import main

main(prog_name="cadre-audit")
