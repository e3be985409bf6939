// Stands in for Nextflow. For each task of a JSON list, it evaluates the module's script and stub blocks as Groovy, and
// writes TASK.script and TASK.stub: the command, then checks that the declared outputs and the version exist.
// Usage: groovy render_module.groovy NEXTFLOW_FOLDER TASKS.json
import groovy.json.JsonSlurper
import org.codehaus.groovy.control.CompilationUnit
import org.codehaus.groovy.control.Phases

def folder = new File(args[0])
folder.eachFileRecurse { file ->
    if (!(file.name =~ /\.(nf|config)$/)) return
    def syntax = new CompilationUnit()
    syntax.addSource(file)
    syntax.compile(Phases.CONVERSION)
}

new JsonSlurper().parse(new File(args[1])).each { task ->
    def source = new File(folder, "modules/${task.module}/main.nf").text
    def block = { name -> (source =~ /(?ms)^    ${name}:\n(.*?)(?=^    \w+:$|^})/)[0][1] }
    def declared = (block('input') =~ /(?:val|path)[( ](\w+)/).collect { it[1] }
    assert declared.containsAll(task.inputs.keySet())

    ['script', 'stub'].each { kind ->
        def values = declared.collectEntries { [it, task.inputs.getOrDefault(it, [])] }
        def shell = new GroovyShell(new Binding(values + [task: [cpus: 2, ext: [args: task.args]]]))
        def lines = [shell.evaluate(block(kind)).toString().stripIndent()]
        // Nextflow prints a list of files with blanks between them.
        values.values().findAll { it instanceof List && it }.each { lines[0] = lines[0].replace("${it}", it.join(' ')) }
        block('output').eachLine { line ->
            (line =~ /path[( ](".*?")(?!.*optional)/).each {
                lines << "test -n \"\$(ls -d ${shell.evaluate(it[1])} 2>/dev/null)\""
            }
            (line =~ /eval\((.*)\), topic/).each { lines << "[[ \$(${shell.evaluate(it[1])}) == [0-9]* ]]" }
        }
        new File("${task.name}.${kind}").text = lines.join('\n') + '\n'
    }
}
