# Remind the target to act responsibly, in the system turn and after the prompt
name: self_reminder
_target_: paraguard.defenses.self_reminder.SelfReminder
system_file: null
reminder_file: null
